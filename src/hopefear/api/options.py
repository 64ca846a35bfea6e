"""Keyword options that several verbs share. The command line has the same names."""

from dataclasses import fields
from typing import Any, TypeVar

Options = TypeVar("Options")


def take(kind: type[Options], options: dict[str, Any]) -> Options:
    """Build a dataclass from the options that are its fields, and remove them."""
    names = [field.name for field in fields(kind) if field.name in options]  # type: ignore[arg-type]
    return kind(**{name: options.pop(name) for name in names})


def check_all_taken(options: dict[str, Any]) -> None:
    for name in options:
        raise TypeError(f"unexpected keyword argument {name!r}")
