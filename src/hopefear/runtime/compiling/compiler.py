"""From a kernel and its callees to machine code.

Left alone, Numba optimises every callee and makes machine code of it, and does both again in each
of its callers. Here callees stay unoptimised LLVM code until a kernel has linked them all.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from hopefear.runtime.compiling.by_reference import by_reference
from hopefear.runtime.compiling.signatures import Signature

_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy"}
# Numba's passes for what no kernel has, such as closures and array expressions.
_IDLE_PASSES = {
    "DeadBranchPrune",
    "FindLiterallyCalls",
    "InlineClosureLikes",
    "InlineInlinables",
    "InlineOverloads",
    "LiteralPropagationSubPipelinePass",
    "LiteralUnroll",
    "MakeFunctionToJitFunction",
    "NopythonRewrites",
    "RewriteSemanticConstants",
    "WithLifting",
}
_FEW_CALLEES = 15
_WRAPPER = "_ZN7cpython"  # how the name of the function that Python calls begins


def compile_kernel(function: Callable[..., Any], signature: Signature) -> Any:
    # The wrapper fills in the tuples that the kernel takes for constant, so the two stay apart.
    return _compile(function, tuple(map(by_reference, signature)), "noinline")


def callee_type(function: Callable[..., Any], is_inlined: bool) -> Any:
    """What Numba sees in place of a function that only kernels call."""

    def typed(typing: Any, *given: Any) -> Any:
        callee = _compile_callee(function, tuple(map(_widened, given)), is_inlined)

        def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            context.active_code_library.parts |= callee.library.parts
            return context.call_internal(builder, callee.fndesc, signature, arguments)

        return callee.signature, call

    own = inspect.signature(function).parameters.values()
    parameters = [inspect.Parameter("_", inspect.Parameter.POSITIONAL_ONLY), *own]
    typed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    typed.__name__ = function.__name__
    registered = intrinsic(typed)
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(registered)


@cache
def _compile_callee(function: Any, signature: Signature, is_inlined: bool) -> Any:
    inlining = "alwaysinline" if is_inlined else "noinline"
    return _compile(function, signature, inlining, is_callee=True)


def _compile(function: Any, signature: Signature, inlining: str, is_callee: bool = False) -> Any:
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), _OPTIONS)
    flags.release_gil = not getattr(function, "keeps_gil", False)
    flags.no_cfunc_wrapper, flags.no_cpython_wrapper, flags.no_compile = True, is_callee, is_callee
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _Library(function.__qualname__, inlining)
    return compiler.compile_extra(
        *contexts, function, signature, None, flags, {}, library, _Pipeline
    )


def _widened(kind: Any) -> Any:
    """Otherwise a callee would be compiled anew for each constant and each width of integer."""
    plain = types.unliteral(kind)
    return types.int64 if isinstance(plain, types.Integer) and plain.signed else plain


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [each for each in manager.passes if each[0].__name__ not in _IDLE_PASSES]
        manager.finalize()
        return [manager]


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """The code of one function. Only a kernel's is ever finalised."""

    def __init__(self, name: str, inlining: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.enable_object_caching()
        self.inlining = inlining
        self.modules: list[Any] = []
        self.builtins: list[Any] = []  # the libraries of Numba's own functions, such as `max`
        self.parts = {self: None}  # with those of all callees; ordered, so builds are repeatable

    def add_ir_module(self, module: Any) -> None:
        own = next(each for each in module.functions if not each.is_declaration)
        # The wrapper only unpacks arguments, and is as large as many a kernel.
        for name in ("noinline", "optnone") if own.name.startswith(_WRAPPER) else [self.inlining]:
            own.attributes.add(name)
        self.modules.append(binding.parse_assembly(str(module)))

    def add_linking_library(self, library: Any) -> None:
        self.builtins.append(library)

    def finalize(self) -> None:
        whole, *rest = (module for part in self.parts for module in part.modules)
        for module in rest:
            whole.link_in(module, preserve=True)
        for function in whole.functions:
            if not function.is_declaration and not function.name.startswith(_WRAPPER):
                function.linkage = "internal"  # so that it vanishes once it is inlined
        if len(self.parts) > _FEW_CALLEES:
            self.add_llvm_module(whole)  # which first simplifies each function
        else:
            self._final_module.link_in(whole)
        for library in (library for part in self.parts for library in part.builtins):
            super().add_linking_library(library)
        super().finalize()
