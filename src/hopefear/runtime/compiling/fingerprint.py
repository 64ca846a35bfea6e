"""A hash of all the Python that goes into a kernel's machine code.

Like Numba, it starts from the bytecode and looks up the names there. So it finds callees and
constants however they were imported, reads no source file, and ignores the rest of their modules.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import CodeType, ModuleType, NoneType
from typing import Any

import numpy as np
from numba import types

_CONSTANTS = (int, float, complex, str, bytes, slice, range, np.generic, np.dtype, NoneType)
# What kernels can see of anything else: a library's function, a named tuple's class, an enum.
_IDENTITY = ("__module__", "__name__", "_fields", "_field_defaults", "__members__")


def fingerprint(function: Callable[..., Any], signature: tuple[Any, ...]) -> str:
    functions, parts = _with_callees(function), [_describe(signature, [])]
    for digest, callees in map(_inspect, functions):
        parts += [digest, [*map(functions.index, callees)]]
    return _digest(parts)


def code_size(function: Callable[..., Any]) -> int:
    """Compiling takes about as long as this is large."""
    return sum(len(each.__code__.co_code) for each in _with_callees(function))


def _with_callees(function: Callable[..., Any]) -> list[Any]:
    functions = [function]
    # The loop visits what it appends, so it reaches every callee once.
    for each in functions:
        functions += [callee for callee in _inspect(each)[1] if callee not in functions]
    return functions


@cache
def _inspect(function: Any) -> tuple[str, list[Any]]:
    """Return a hash of a function's code and constants, and the functions that it calls."""
    code, callees = function.__code__, list[Any]()
    closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
    named = dict(_look_up(_names_in(code), function.__globals__))
    used = code, function.__defaults__, closure, tuple(vars(function)), *named.values()
    return _digest(([*named], _describe(used, callees))), callees


def _digest(description: Any) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()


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
            attributes = _look_up([x for x in names if x != name], vars(namespace[name]))
            yield from ((f"{name}.{attribute}", value) for attribute, value in attributes)


def _describe(value: Any, callees: list[Any]) -> Any:
    """Return something whose `repr` is the same in every process. Collect the `callees`."""
    if isinstance(value, _CONSTANTS):
        return value
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_describe(each, callees) for each in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, CodeType):
        arguments = value.co_varnames[: value.co_argcount]
        return value.co_code, value.co_names, arguments, _describe(value.co_consts, callees)
    if isinstance(value, ModuleType):
        return value.__name__
    if callee := getattr(value, "py_func", None):
        callees.append(callee)
        return callee.__module__, value.is_inlined
    if isinstance(value, types.BaseTuple):
        # Numba's name for a named tuple leaves out its fields.
        return _describe((getattr(value, "instance_class", None), *value.types), callees)
    if isinstance(value, types.Type):
        return str(value)
    return [getattr(value, name, None) for name in _IDENTITY]
