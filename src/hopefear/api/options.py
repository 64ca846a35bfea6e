"""Keyword options that several verbs share. The command line has the same names."""

from collections.abc import Container
from dataclasses import fields
from typing import Any, TypeVar

Options = TypeVar("Options")


def names_of(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def take_named(names: Container[str], options: dict[str, Any]) -> dict[str, Any]:
    """Remove and return those of the options that were given."""
    return {name: options.pop(name) for name in list(options) if name in names}


def take(kind: type[Options], options: dict[str, Any]) -> Options:
    """Build a dataclass from the options that are its fields, and remove them."""
    return kind(**take_named(names_of(kind), options))


def check_all_taken(options: dict[str, Any]) -> None:
    if options:
        raise TypeError(f"unexpected keyword argument {next(iter(options))!r}")
