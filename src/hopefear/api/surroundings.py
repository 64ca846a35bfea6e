"""The options that hold for the whole of a verb's run: `encoding`, `scheduler` and `workers`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import wraps
from importlib.util import find_spec
from typing import Any, ParamSpec, TypeVar

from hopefear.errors import InputError, check_at_least, missing_extra
from hopefear.files.lines import read_as

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Surrounding = Callable[[dict[str, Any]], AbstractContextManager[None]]

given_encoding: ContextVar[object] = ContextVar("given_encoding", default=None)


def within(
    surrounding: Surrounding,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Run a verb in a context, which takes its own options from the verb's."""

    def decorate(verb: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(verb)
        def surrounded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
            with surrounding(options):
                return verb(*arguments, **options)

        return surrounded

    return decorate


@contextmanager
def its_encoding(options: dict[str, Any]) -> Iterator[None]:
    encoding = options.pop("encoding", None)
    token = given_encoding.set(encoding or given_encoding.get())
    try:
        with read_as(encoding):
            yield
    finally:
        given_encoding.reset(token)


@contextmanager
def its_cluster(options: dict[str, Any]) -> Iterator[None]:
    """Replace `scheduler` or `workers` by the `cluster` that `Workers` takes."""
    scheduler, workers = options.pop("scheduler", None), options.pop("workers", None)
    if scheduler is None and workers is None:
        yield
        return
    check_at_least("--workers", workers, 1)
    if scheduler is not None and workers is not None:
        raise InputError("give --scheduler or --workers, not both")
    if find_spec("distributed") is None:
        raise missing_extra("a cluster needs Dask", "cluster")
    from hopefear.runtime.cluster.running import connected

    with connected(scheduler, workers, options.get("threads")) as options["cluster"]:
        yield
