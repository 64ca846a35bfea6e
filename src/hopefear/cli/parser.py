"""Flags from the declared options."""

import sys
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from dataclasses import MISSING
from pathlib import Path
from runpy import run_path
from typing import Any

from hopefear.options.declaring import Arguments, Declared, declared, descriptions


def add_options(parser: ArgumentParser, kinds: Iterable[type]) -> None:
    parser.register("type", "names", _names)
    parser.register("type", "metric", _metric)
    parser.register("type", "metrics", lambda text: list(map(_metric, _names(text))))
    parser.register("action", "negatable", BooleanOptionalAction)
    parser.register("action", "named files", _NamedFile)
    headings: dict[str, Any] = {"": parser}
    for kind in kinds:
        for each, help in zip(declared(kind).values(), descriptions(kind).values()):
            if each.option.flags is None:
                continue
            title = "" if issubclass(each.group, Arguments) else each.group.title
            if title not in headings:
                headings[title] = parser.add_argument_group(title)
            headings[title].add_argument(*each.flags or [each.name], help=help, **_settings(each))


def _settings(each: Declared) -> dict[str, Any]:
    settings: dict[str, Any] = {"metavar": each.option.metavar}
    if each.kinds == {bool}:
        settings = {"action": "store_true" if each.default is False else "negatable"}
    elif each.kinds in ({int}, {float}):
        settings["type"] = each.kinds.pop()
    if each.flags:
        settings |= {"dest": each.name, "required": each.default is MISSING}
    elif each.default is not MISSING and "nargs" not in each.option.cli:
        # argparse would convert its mark for "not given" to the argument's type.
        settings |= {"nargs": "?", "default": None}
    return settings | dict(each.option.cli)


def scripts_in(arguments: Iterable[str]) -> list[Path]:
    """The files of metrics and features such as `near.py:near`."""
    values = (value for each in arguments for value in {each, each.rpartition("=")[2]})
    metrics = (name for value in values for name in _names(value))
    return [Path(path) for name in metrics if (path := name.rpartition(":")[0]).endswith(".py")]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _metric(text: str) -> Any:
    """A name, or the user's own function."""
    path, _, name = text.rpartition(":")
    if not path.endswith(".py"):
        return text
    if not Path(path).is_file():
        raise ArgumentTypeError(f"there is no file {path}")
    # As when Python runs the file, it may import its neighbours.
    sys.path.insert(0, str(Path(path).absolute().parent))
    if not callable(function := run_path(path).get(name)):
        raise ArgumentTypeError(f"{path} defines no function {name}")
    return function


class _NamedFile(Action):
    def __call__(self, parser: ArgumentParser, found: Namespace, value: Any, _: Any = None) -> None:
        name, _, path = value.partition("=")
        files = vars(found).setdefault(self.dest, {})
        if not name or not path or name in files:
            parser.error(f"--feature takes NAME=FILE, with a new name each time, not {value}")
        try:
            given = path if path.startswith("hf:") else _metric(path)
        except ArgumentTypeError as error:
            parser.error(f"--feature {name}: {error}")
        files[name] = given if callable(given) or given.startswith("hf:") else Path(given)
