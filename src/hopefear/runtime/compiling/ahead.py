"""Compiling kernels before they are called, in other processes."""

import gc
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from hopefear.errors import InputError, note
from hopefear.runtime.compiling.cache import Entry, cache_folder
from hopefear.runtime.compiling.fingerprint import code_size
from hopefear.runtime.compiling.processors import (
    Processor,
    environment_for,
    own_processor,
    portable_processor,
)
from hopefear.runtime.compiling.signatures import declared_signatures
from hopefear.runtime.kernel import Kernel
from hopefear.runtime.parallel import Workers
from hopefear.runtime.processes import interpreters

_PACKAGE = Path(__file__).parents[2]
_DECORATOR = re.compile(rb"^@(kernel|frequent|brief)", re.MULTILINE)
_BYTES_TO_COMPILE = 400 << 20
_MOST_HELPERS = 3


class _Variant(NamedTuple):
    module: str
    name: str
    signature: int

    @property
    def entry(self) -> Entry:
        function = getattr(import_module(self.module), self.name).function
        return Entry(function, declared_signatures(function)[self.signature])


def compile_all(portable: bool, workers: Workers) -> tuple[int, int]:
    """Fill the cache. Return how many kernels there are, and how many of them it lacked."""
    processor = portable_processor() if portable else own_processor()
    files = (x for x in sorted(_PACKAGE.rglob("*.py")) if _DECORATOR.search(x.read_bytes()))
    modules = (".".join(x.relative_to(_PACKAGE.parent).with_suffix("").parts) for x in files)
    variants = _variants_in(modules)
    if lacking := _lacking(variants, processor):
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
        if os.access(cache_folder(), os.W_OK):
            _compile_elsewhere(lacking, processor, workers, waits=True)
    if _lacking(variants, processor):
        raise InputError(f"cannot write {cache_folder()}; name another folder in HOPEFEAR_CACHE")
    return len(variants), len(lacking)


def begin_compiling(expected: Mapping[str, int]) -> None:
    """Say so, and start on the `expected` modules' kernels. Each has the cores of its run."""
    _announce()
    spare = min(min(expected.values(), default=1) - 1, _MOST_HELPERS)
    if spare and (lacking := _lacking(_variants_in(expected), own_processor())):
        Thread(target=partial(_help_with, lacking, Workers(spare)), daemon=True).start()


@cache
def _announce() -> None:
    note("compiling for this machine; later runs skip these few seconds")


def _help_with(variants: list[_Variant], workers: Workers) -> None:
    """Whatever a helper fails to compile, the run compiles for itself."""
    with suppress(Exception):
        _compile_elsewhere(variants, own_processor(), workers, waits=False)


def _variants_in(modules: Iterable[str]) -> list[_Variant]:
    """The largest come first, so that no core is left with one at the end."""
    kernels = [
        (code_size(each.function), module, name, len(declared_signatures(each.function)))
        for module in modules
        for name, each in vars(import_module(module)).items()
        if isinstance(each, Kernel) and each.function.__module__ == module
    ]
    kernels.sort(reverse=True)
    return [_Variant(module, name, at) for _, module, name, count in kernels for at in range(count)]


def _lacking(variants: list[_Variant], processor: Processor) -> list[_Variant]:
    return [each for each in variants if not each.entry.path_for(processor).exists()]


def _compile_elsewhere(
    variants: list[_Variant], processor: Processor, workers: Workers, waits: bool
) -> None:
    with interpreters(environment_for(processor)) as run:
        task = partial(run, partial(_compile, waits))
        workers.each_needing(_BYTES_TO_COMPILE).map(task, variants, "compiling")


def _compile(waits: bool, variant: _Variant) -> None:
    gc.set_threshold(500_000)
    entry = variant.entry
    with entry.turn() if waits else entry.turn(wait=0) as is_ours:
        if (is_ours or waits) and not entry.path_for(own_processor()).exists():
            entry.compiled()
