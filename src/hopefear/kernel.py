"""The project's one Numba decorator.

Kernels release the GIL and count no references, so they cannot allocate: the caller owns every
array. They check no bounds unless NUMBA_BOUNDSCHECK=1 is set, and floats follow IEEE rules, with
no fast-math and no exception on division by zero. Numba miscompiles `:=` in conditions.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from hopefear.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba's `int` keeps a value's width and sign, and unsigned mixed with signed makes a float.
as_int = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the machine code between runs.

    Only Python may call it, since the cache keeps nothing that another kernel could link to.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache, compiled.get_call_template = KernelCache(function), _refuse_call
    return cast(Function, compiled)


def _refuse_call(*_: Any) -> None:
    raise TypeError("a kernel cannot call a kernel; make the callee `inlined` or `shared`")


def _widened(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) and kind.signed else kind


def inlined(function: Function) -> Function:
    """Compile `function` into the kernels that call it. Python must not call it."""
    return _internal(function, forceinline=True)


def shared(function: Function) -> Function:
    """As `inlined`, for a function so large that a copy at each call would slow compiling."""
    return _internal(function, forceinline=False)


def _internal(function: Function, forceinline: bool) -> Function:
    compiled = numba.njit(**_OPTIONS, forceinline=forceinline, no_cpython_wrapper=True)(function)
    template = compiled.get_call_template
    # Left alone, Numba compiles it anew for each constant and each width of integer.
    compiled.get_call_template = lambda given, named: template(tuple(map(_widened, given)), named)
    return cast(Function, compiled)
