"""The project's one Numba decorator.

Kernels release the GIL and count no references, so they cannot allocate: the caller owns every
array. They check no bounds unless NUMBA_BOUNDSCHECK=1 is set, and floats follow IEEE rules, with
no fast-math and no exception on division by zero. Numba miscompiles `:=` in conditions.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from hopefear.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba's `int` keeps a value's width and sign, and unsigned mixed with signed makes a float.
as_int = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the machine code between runs.

    Only Python may call it, since the cache keeps nothing that another kernel could link to.
    """
    return cast(Function, _Kernel(function))


def inlined(function: Function) -> Function:
    """Compile `function` into the kernels that call it. Python must not call it."""
    return cast(Function, _Callee(function, forceinline=True))


def shared(function: Function) -> Function:
    """As `inlined`, for a function so large that a copy at each call would slow compiling."""
    return cast(Function, _Callee(function, forceinline=False))


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(items, [arguments[1]]), ir.PointerType(ir.IntType(8)))
        # To be read, as data, and kept in every level of the cache.
        values = [address, *map(ir.IntType(32), (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        declared = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(declared, values)
        return context.get_dummy_value()

    return numba.void(array, index), build


# In a kernel: start loading an item of an array, so that several cache misses overlap.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))


class _Kernel:
    """A run calls few of the kernels that it imports, so dispatchers are made when needed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _dispatcher(self) -> Any:
        compiled = numba.njit(**_OPTIONS)(self._function)
        compiled._cache = KernelCache(self._function)
        return compiled

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)


class _Callee:
    """A function that only kernels call. Its attributes are named as in Numba's dispatchers."""

    def __init__(self, function: Callable[..., Any], forceinline: bool) -> None:
        self.py_func = function
        self.targetoptions = _OPTIONS | {"forceinline": forceinline, "no_cpython_wrapper": True}

    @cached_property
    def _dispatcher(self) -> Any:
        compiled = numba.njit(**self.targetoptions)(self.py_func)
        template = compiled.get_call_template
        # Left alone, Numba compiles it anew for each constant and each width of integer.
        compiled.get_call_template = lambda given, named: template(_widened(given), named)
        return compiled

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_


def _widened(kinds: tuple[Any, ...]) -> tuple[Any, ...]:
    plain = map(numba.types.unliteral, kinds)
    integer = numba.types.Integer
    return tuple(numba.int64 if isinstance(x, integer) and x.signed else x for x in plain)
