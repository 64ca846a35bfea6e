"""Progress on stderr, shown only once work has proved long."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

_SECONDS_BEFORE_BAR = 0.3
_SECONDS_BETWEEN_LINES = 3.0


def tracked(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    """Yield `items`, with a bar on a terminal and an occasional line in a log."""
    return (_with_bar if sys.stderr.isatty() else _with_lines)(items, label, total)


def _with_lines(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    shown = monotonic()
    for done, item in enumerate(items, 1):
        if monotonic() - shown > _SECONDS_BETWEEN_LINES:
            shown = monotonic()
            print(f"{label}: step {done}{f' of {total}' if total else ''}", file=sys.stderr)
        yield item


def _with_bar(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    began, bar = monotonic(), None
    with ExitStack() as stack:
        for done, item in enumerate(items, 1):
            if bar is None and monotonic() - began > _SECONDS_BEFORE_BAR:
                from rich.console import Console
                from rich.markup import escape
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bar.add_task(escape(label), total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)
            yield item
