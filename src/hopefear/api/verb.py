"""What makes a function a verb: keywords become its `Arguments`, and messages name keywords."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import MISSING
from functools import partial, update_wrapper
from importlib.util import find_spec
from typing import Any, Concatenate, ParamSpec, TypeVar

from hopefear.errors import InputError, missing_extra, spelling
from hopefear.files.lines import read_as
from hopefear.options.declaring import Arguments, ClusterOptions, Declared, declared, descriptions
from hopefear.runtime.parallel import Workers

Keywords = ParamSpec("Keywords")
Given = TypeVar("Given", bound=Arguments)
Result = TypeVar("Result")
Instance = TypeVar("Instance")

# What a message quotes is the user's own text, or another tool's command.
_FLAG_OR_QUOTATION = re.compile(
    r"(?<!\w)(['\"`]).*?\1(?!\w)|(?<![^\s(])(?P<flag>--?[a-z][\w-]*)(?P<rest> [\w-]+)?"
)


def verb(
    kind: Callable[Keywords, Given], further: Callable[[], Collection[str]] = tuple
) -> Callable[[Callable[[Given], Result]], Callable[Keywords, Result]]:
    """Give a function of one `Arguments` the signature of that class.

    `further` lists keywords that extensions have added, which reach the function in `given`.
    """
    options = declared(kind)

    def decorate(function: Callable[[Given], Result]) -> Callable[Keywords, Result]:
        def call(*values: Any, **keywords: Any) -> Result:
            added = {x: keywords.pop(x) for x in further() if x in keywords and x not in options}
            try:
                signature.bind(*values, **keywords)
            except TypeError as error:
                raise TypeError(f"{function.__name__}() {error}") from None
            with spelling(keywords_of(kind)):
                arguments = kind(*values, **keywords)
                passed = {name: value for name, value in keywords.items() if value is not None}
                arguments.given.update(added, **passed)
                with read_as(arguments.encoding):
                    return function(arguments)

        signature = _signature(options.values(), function.__annotations__["return"])
        public: Any = update_wrapper(call, function)
        public.__signature__ = signature
        public.__annotations__ = {x: each.type for x, each in options.items()}
        public.__annotations__["return"] = signature.return_annotation
        lines = (f"    {name}: {text}" for name, text in descriptions(kind).items())
        public.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        return call

    return decorate


def constructor(
    kind: Callable[Keywords, Given],
) -> Callable[[Callable[[Instance, Given], None]], Callable[Concatenate[Instance, Keywords], None]]:
    """As `verb`, for the `__init__` of a class."""

    def decorate(method: Callable[[Instance, Given], None]) -> Any:
        def as_verb(instance: Any) -> Any:
            return verb(kind)(update_wrapper(partial(method, instance), method))

        def call(instance: Instance, /, *values: Any, **keywords: Any) -> None:
            as_verb(instance)(*values, **keywords)

        public: Any = update_wrapper(call, as_verb(None))
        first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        others = public.__signature__.parameters.values()
        public.__signature__ = public.__signature__.replace(parameters=[first, *others])
        return public

    return decorate


def keywords_of(kind: Any) -> Callable[[str], str]:
    """How to respell messages for the callers of a verb."""
    return partial(_with_keywords, declared(kind).values())


def _signature(options: Collection[Declared], result: Any) -> inspect.Signature:
    parameter = inspect.Parameter
    parameters = [
        parameter(
            each.name,
            parameter.POSITIONAL_OR_KEYWORD if each.is_positional else parameter.KEYWORD_ONLY,
            default=parameter.empty if each.default is MISSING else each.default,
            annotation=each.type,
        )
        for each in options
    ]
    return inspect.Signature(parameters, return_annotation=result)


def _with_keywords(options: Collection[Declared], message: str) -> str:
    """Turn `--pop-limit`, `--missing worst` and `--no-keyed` into what a Python caller writes."""
    by_flag = {flag: each for each in options for flag in each.flags}

    def respelt(found: re.Match[str]) -> str:
        flag, rest = found["flag"] or "", found["rest"] or ""
        if not (each := by_flag.get(flag) or by_flag.get(flag.replace("--no-", "--"))):
            return found[0]
        if each.kinds == {bool}:
            return f"{each.name}={flag in by_flag}{rest}"
        if rest[1:] in each.option.choices:
            return f"{each.name}={rest[1:]!r}"
        return f"{each.name}={rest[1:]}" if rest[1:].isdigit() else f"`{each.name}`{rest}"

    return _FLAG_OR_QUOTATION.sub(respelt, message)


def threads_of(arguments: Arguments) -> Workers:
    return Workers(arguments.threads, arguments.progress)


@contextmanager
def workers_of(arguments: Arguments) -> Iterator[Workers]:
    """The caller's threads, and the cluster that they name or ask for."""
    options = arguments.part(ClusterOptions)
    if options.scheduler is None and options.workers is None:
        yield threads_of(arguments)
        return
    if options.scheduler is not None and options.workers is not None:
        raise InputError("give --scheduler or --workers, not both")
    if find_spec("distributed") is None:
        raise missing_extra("a cluster needs Dask", "cluster")
    from hopefear.runtime.cluster.running import connected

    with connected(options.scheduler, options.workers, arguments.threads) as cluster:
        yield Workers(arguments.threads, arguments.progress, cluster=cluster)
