"""The errors a user can fix, and the wording that they share."""

import logging
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_logger = logging.getLogger("hopefear")

# Messages are written with the command line's flags. This spells them as the caller does.
_spelling: ContextVar[Callable[[str], str]] = ContextVar("spelling")


@contextmanager
def spelling(respell: Callable[[str], str]) -> Iterator[None]:
    """The outermost caller's spelling holds."""
    token = _spelling.set(_spelling.get(respell))
    try:
        yield
    finally:
        _spelling.reset(token)


def respelt(message: str) -> str:
    return _spelling.get(str)(message)


class InputError(ValueError):
    """The input or a setting is wrong. The message says where, why and what to do."""

    def __init__(self, message: str, verbatim: str = "") -> None:
        """`verbatim` follows the message, and is another program's text."""
        super().__init__(respelt(message) + verbatim)


class InputWarning(UserWarning):
    """The run goes on, but its result may not be what the user meant."""


def warn(message: str) -> None:
    warnings.warn(respelt(message), InputWarning, stacklevel=2)


def note(message: str) -> None:
    if _logger.isEnabledFor(logging.INFO):
        _logger.info(respelt(message))


def line_error(source: object, line: int, problem: str) -> InputError:
    return InputError(f"{source}, line {line}: {problem}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"


def listed(items: Iterable[object], most: int = 5) -> str:
    """Name the first few items and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def quoted(text: str, most: int = 60) -> str:
    return repr(text if len(text) <= most else text[:most] + "...")


def printable(text: str) -> str:
    """Names come from users' files, and must not reach a terminal as control codes."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def check_choice(what: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise InputError(f"unknown {what} {name!r}; choose from {', '.join(choices)}")


def choose(what: str, name: str, choices: Mapping[str, T]) -> T:
    check_choice(what, name, choices)
    return choices[name]


def check_at_least(what: str, value: float | None, least: float) -> None:
    """None stands for a default, and passes."""
    if value is not None and not value >= least:
        raise InputError(f"{what} must be at least {least}, not {value}")


def check_between(what: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise InputError(f"{what} must be from {least:,} to {most:,}, not {value}")


def flag(option: str) -> str:
    """An option's name on the command line."""
    return f"--{option.replace('_', '-')}"


def missing_extra(need: str, extra: str) -> InputError:
    return InputError(f'{need}; run: pip install "hopefear[{extra}]"')
