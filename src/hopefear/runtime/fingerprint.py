"""A hash of all the Python that goes into a kernel's machine code.

Like Numba, it starts from the bytecode and looks up the names there. So it finds callees and
constants however they were imported, reads no source file, and ignores the rest of their modules.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba import types

_CONSTANTS = (int, float, complex, str, bytes, slice, range, np.generic, np.dtype, types.Type)


def fingerprint(function: Callable[..., Any], signature: tuple[Any, ...]) -> str:
    # Describing a function appends its callees, so the loop reaches them all, each once.
    functions: list[Any] = [function]
    parts = [_describe(signature, functions)]
    for each in functions:
        closure = tuple(cell.cell_contents for cell in each.__closure__ or ())
        named = tuple(_look_up(_names_in(each.__code__), each.__globals__))
        parts.append(_describe((each.__code__, each.__defaults__, closure, named), functions))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _names_in(code: CodeType) -> list[str]:
    """The names of globals and of attributes, which bytecode lists together."""
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in nested for name in _names_in(each))]


def _look_up(names: list[str], namespace: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A module stands for its attributes among the other names, as in `hashing.combine`."""
    for name in filter(namespace.__contains__, names):
        yield name, namespace[name]
        # NumPy's attributes vary with what the process has imported.
        if isinstance(namespace[name], ModuleType) and namespace[name] is not np:
            yield from _look_up([x for x in names if x != name], vars(namespace[name]))


def _describe(value: Any, functions: list[Any]) -> Any:
    """Return something whose `repr` is the same in every process. Add callees to `functions`."""
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_describe(each, functions) for each in value]
    if isinstance(value, types.BaseTuple):
        # Numba's name for a named tuple leaves out its fields.
        return _describe((getattr(value, "instance_class", None), *value.types), functions)
    if isinstance(value, _CONSTANTS):
        return value
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, CodeType):
        arguments = value.co_varnames[: value.co_argcount]
        return value.co_code, value.co_names, arguments, _describe(value.co_consts, functions)
    if isinstance(value, ModuleType):
        return value.__name__
    if callee := getattr(value, "py_func", None):
        if callee not in functions:
            functions.append(callee)
        return functions.index(callee), callee.__module__, value.targetoptions
    return [getattr(value, name, None) for name in ("__module__", "__name__", "_fields")]
