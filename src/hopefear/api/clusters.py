"""The options `scheduler` and `workers`, which put a verb's heavy work on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib.util import find_spec
from typing import Any, ParamSpec, TypeVar

from hopefear.errors import InputError, check_at_least

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@contextmanager
def cluster_in(options: dict[str, Any]) -> Iterator[None]:
    """Replace those options by the `cluster` that `Workers` takes."""
    scheduler, workers = options.pop("scheduler", None), options.pop("workers", None)
    if scheduler is None and workers is None:
        yield
        return
    if workers is not None:
        check_at_least("--workers", workers, 1)
        if scheduler is not None:
            raise InputError("give --scheduler or --workers, not both")
    if find_spec("distributed") is None:
        raise InputError("a cluster needs Dask: pip install '.[cluster]'")
    from hopefear.cluster.running import connected

    with connected(scheduler, workers, options.get("threads")) as options["cluster"]:
        yield


def with_cluster(verb: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(verb)
    def connecting(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with cluster_in(options):
            return verb(*arguments, **options)

    return connecting
