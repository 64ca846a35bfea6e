"""Which processors machine code is made for: this one, or a level that most others reach."""

from collections.abc import Iterator

from llvmlite import binding
from numba.core.registry import cpu_target

Processor = tuple[str, str, str]  # LLVM's triple, name and features

# Intel's processors have had these since 2013, and AMD's since 2015.
_X86_LEVEL, _X86_FEATURES = "x86-64-v3", ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")


def own_processor() -> Processor:
    processor: Processor = cpu_target.target_context.codegen().magic_tuple()
    return processor


def portable_processor() -> Processor:
    triple = own_processor()[0]
    return triple, _X86_LEVEL if triple.startswith("x86_64") else "generic", ""


def usable_processors() -> Iterator[Processor]:
    """Those whose code runs here, best first."""
    yield own_processor()
    portable = portable_processor()
    if portable[1] != _X86_LEVEL or all(map(binding.get_host_cpu_features().get, _X86_FEATURES)):
        yield portable


def environment_for(processor: Processor) -> dict[str, str]:
    """What makes Numba compile for it."""
    return {"NUMBA_CPU_NAME": processor[1], "NUMBA_CPU_FEATURES": processor[2]}
