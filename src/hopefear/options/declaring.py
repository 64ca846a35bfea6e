"""How an option is declared: as a typed field of an `Options` class, set to `option(...)`.

Any other field belongs to the engine, and no caller can set it.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import MISSING, dataclass, field, is_dataclass
from functools import cache
from inspect import get_annotations
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform, get_args

from hopefear.errors import InputError, check_at_least, check_between, check_choice, flag
from hopefear.options.types import Encodings

Value = TypeVar("Value")
Group = TypeVar("Group", bound="Options")

# How the command line gathers a value, as keywords of `add_argument`.
PATH: Mapping[str, Any] = {"type": Path}
PATHS: Mapping[str, Any] = {"type": Path, "nargs": "+", "action": "extend"}
NAMES: Mapping[str, Any] = {"type": "names", "action": "extend"}  # between commas, in Python too
REPEATED: Mapping[str, Any] = {"action": "append"}


class Option(NamedTuple):
    help: str
    metavar: str | tuple[str, ...] | None = None
    cli: Mapping[str, Any] = {}
    usual: str = ""  # what holds if it is not given, where the default value does not say
    choices: tuple[str, ...] = ()
    is_open: bool = False  # the engine checks the choice, since more may be registered
    least: float | None = None
    most: float | None = None
    flags: str | None = ""  # if they are not the keyword's; None for Python alone


THREADS = Option("threads to use", "N", usual="every core", least=1)


def option(default: Value, about: str | Option, *details: Any, **more: Any) -> Value:
    """A keyword. `about` is an `Option`, or the help with which one's arguments open."""
    declared: Value = argument(about, *details, default=default, kw_only=True, **more)
    return declared


def argument(
    about: str | Option, *details: Any, default: Any = MISSING, kw_only: bool, **more: Any
) -> Any:
    """As `option`, for what may be passed by position or has no default."""
    found = Option(about, *details, **more) if isinstance(about, str) else about._replace(**more)
    return field(default=default, kw_only=kw_only, metadata={"option": found})


class Declared(NamedTuple):
    name: str
    type: Any
    default: Any  # MISSING if there is none
    option: Option
    group: "type[Options]"
    is_positional: bool

    @property
    def flags(self) -> list[str]:
        if self.option.flags is None or (self.is_positional and not self.option.flags):
            return []
        return self.option.flags.split() or [flag(self.name)]

    @property
    def learner(self) -> str:
        """The method whose setting this is, if it is one's."""
        return str(vars(self.group).get("learner", ""))

    @property
    def kinds(self) -> set[Any]:
        """The types that a value may have, other than None."""
        return set(get_args(self.type) or [self.type]) - {type(None)}

    @property
    def description(self) -> str:
        option, default = self.option, self.default
        usual = option.usual or ("on" if default is True else _shown(default))
        notes = [", ".join(option.choices), usual and f"default: {usual}"]
        return f"{option.help} ({'; '.join(filter(None, notes))})" if any(notes) else option.help

    def check(self, value: Any) -> None:
        option, name = self.option, (self.flags or [self.name])[-1]
        if option.choices and not option.is_open and value is not None:
            check_choice(name, value, option.choices)
        if option.least is not None and option.most is not None:
            check_between(name, value, option.least, option.most)
        elif option.least is not None:
            check_at_least(name, value, option.least)


def _shown(default: object) -> str:
    if type(default) in (int, float):
        return f"{default:,g}"
    return default if isinstance(default, str) else ""


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(argument, field))
class Options:
    """Every subclass is a frozen dataclass, which checks its values as it is made."""

    title: ClassVar[str] = ""  # its heading in `--help`

    def __init_subclass__(cls) -> None:
        # Making a dataclass slows start-up, and one with only its first base's fields needs none.
        others = [x for x in cls.__bases__[1:] if getattr(x, "__dataclass_fields__", None)]
        if get_annotations(cls) or others or not is_dataclass(cls):
            dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        for each in self._checked():
            value = getattr(self, each.name)
            if each.option.cli is NAMES and isinstance(value, str):
                object.__setattr__(self, each.name, value.split(","))
            each.check(value)

    def _checked(self) -> list[Declared]:
        return list(declared(type(self)).values())


@cache
def _declarations(kind: Any) -> list[Declared]:
    """Those of a class and then of its bases. Several groups may declare one name."""
    return [
        Declared(each.name, each.type, each.default, found, group, not each.kw_only)
        for group in kind.__mro__
        for each in map(vars(group).get("__dataclass_fields__", {}).get, get_annotations(group))
        if each and (found := each.metadata.get("option"))
    ]


def descriptions(kind: Any) -> dict[str, str]:
    """Each option's help. Several learners may declare one option, each in its own way."""
    learners: dict[str, dict[str, list[str]]] = {}
    for each in _declarations(kind):
        if each.learner or each == declared(kind)[each.name]:
            texts = learners.setdefault(each.name, {})
            texts.setdefault(each.description, []).append(each.learner)
    return {
        name: ". ".join(f"{', '.join(x)}: {text}".removeprefix(": ") for text, x in texts.items())
        for name, texts in learners.items()
    }


def declared(kind: Any) -> dict[str, Declared]:
    found: dict[str, Declared] = {}
    for each in _declarations(kind):
        found.setdefault(each.name, each)
    return found


class RunOptions(Options):
    title = "running"

    encoding: Encodings = option(
        None,
        "the encoding of one input file, or of all",
        "[FILE=]NAME",
        REPEATED,
        usual="UTF-8, or UTF-16 by its byte-order mark",
    )
    threads: int | None = option(None, THREADS)
    progress: bool = option(False, "show long work on stderr", flags=None)


class ClusterOptions(Options):
    title = "a Dask cluster, in place of threads alone"

    scheduler: Any = option(None, "a running cluster, on a network that you trust", "ADDRESS")
    workers: int | None = option(
        None, "start so many here, each with --threads, or one", "N", least=1
    )


class MemoryOptions(Options):
    title = RunOptions.title

    memory: str | None = option(None, "go to disk to stay within this", "SIZE", usual="3G")


class Arguments(RunOptions):
    """All that one verb takes: its own fields, and those of the groups that it inherits."""

    title = ""

    given: dict[str, Any] = field(init=False, default_factory=dict)  # by the caller

    def given_of(self, kind: type) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name in declared(kind)}

    def part(self, kind: type[Group]) -> Group:
        """Groups that share a name may differ in its default, so each is made anew."""
        return kind(**self.given_of(kind))

    def without(self, *names: str) -> Self:
        """As if these had not been given, for groups that share a name but not its meaning."""
        rest = copy(self)
        object.__setattr__(rest, "given", {x: y for x, y in self.given.items() if x not in names})
        return rest

    def refuse(self, options: Iterable[type | str], why: str) -> None:
        """Raise if any of these options, or any of these groups', was given."""
        names = (
            x for each in options for x in ([each] if isinstance(each, str) else declared(each))
        )
        if stray := [name for name in names if name in self.given]:
            raise InputError(f"{flag(stray[0])} {why}")

    def _checked(self) -> list[Declared]:
        """A learner checks its own settings, and only if it is the one chosen."""
        return [each for each in super()._checked() if not each.learner]
