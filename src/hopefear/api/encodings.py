"""The option `encoding`, which every verb that reads files takes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from hopefear.text.files import read_as

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def with_encoding(verb: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(verb)
    def decoding(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        encoding: Any = options.pop("encoding", None)
        with read_as(encoding):
            return verb(*arguments, **options)

    return decoding
