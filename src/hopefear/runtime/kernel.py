"""The project's one Numba decorator.

Kernels release the GIL and count no references, so they cannot allocate: the caller owns every
array. They check no bounds unless NUMBA_BOUNDSCHECK=1 is set, and floats follow IEEE rules, with
no fast-math and no exception on division by zero. Numba miscompiles `:=` in conditions.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from hopefear.runtime.compiling.cache import Entry
from hopefear.runtime.compiling.signatures import Signature, signature_for

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's `int` keeps a value's width and sign, and unsigned mixed with signed makes a float.
as_int = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile `function` for the types in its annotations, and keep the code between runs.

    Only Python may call it, since the cache keeps nothing that another kernel could link to.
    """
    return cast(Function, Kernel(function))


def frequent(function: Function) -> Function:
    """A `kernel` that is called for each sentence, with large tuples that only we build.

    Finding their types would take a tenth of the time, so that is done on the first call alone.
    With bounds checks it is done on all.
    """
    return cast(Function, Kernel(function, checks_once=not numba.config.BOUNDSCHECK))


def brief(function: Function) -> Function:
    """A `frequent` kernel that keeps the GIL, since handing it over would take longer."""
    vars(function)["keeps_gil"] = True
    return frequent(function)


def inlined(function: Function) -> Function:
    """Compile `function` into the kernels that call it. Python must not call it."""
    return cast(Function, _Callee(function, is_inlined=True))


def shared(function: Function) -> Function:
    """As `inlined`, for a function so large that a copy at each call would slow compiling."""
    return cast(Function, _Callee(function, is_inlined=False))


_expected: dict[str, int] = {}


def expect_kernels(cores: int, *modules: str) -> None:
    """Name what a run will need later. If it has to compile, its spare cores begin on those."""
    _expected.update({f"hopefear.{module}": cores for module in modules})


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


class Kernel:
    """A run calls few of the kernels that it imports, so dispatchers are made when needed."""

    def __init__(self, function: Callable[..., Any], checks_once: bool = False) -> None:
        self.function, self._checks_once = function, checks_once

    @cached_property
    def _run(self) -> Any:
        return _Dispatcher(self.function, targetoptions={"nopython": True})

    def __call__(self, *arguments: Any) -> Any:
        result = (run := self._run)(*arguments)
        if self._checks_once and isinstance(run, _Dispatcher):
            self._run = run.overloads[run.signatures[0]].entry_point
        return result


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """Numba finds the types of the arguments, and asks for code whenever they are new."""

    def compile(self, given: Signature) -> Any:
        with global_compiler_lock:
            if given not in self.overloads:
                code = _machine_code(self.py_func, signature_for(self.py_func, given))
                self.add_overload(code._replace(signature=code.signature.return_type(*given)))
        return self.overloads[given].entry_point


@cache
def _machine_code(function: Callable[..., Any], signature: Signature) -> Any:
    entry = Entry(function, signature)
    if code := entry.loaded():
        return code
    from hopefear.runtime.compiling.ahead import begin_compiling

    begin_compiling({module: _expected.pop(module) for module in list(_expected)})
    with entry.turn():
        return entry.loaded() or entry.compiled()


class _Callee:
    """A function that only kernels call."""

    def __init__(self, function: Callable[..., Any], is_inlined: bool) -> None:
        self.py_func, self.is_inlined = function, is_inlined

    @cached_property
    def _numba_type_(self) -> Any:
        from hopefear.runtime.compiling.compiler import callee_type

        return callee_type(self.py_func, self.is_inlined)
