"""Machine code kept between runs, in place of Numba's own cache.

Numba's cache misses a change to a callee in another file, can pair one process's index with
another's data, and imports the whole compiler (and SciPy) just to load a function. Here each
entry is one file, named by everything its code depends on and renamed into place.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from hopefear.errors import note
from hopefear.runtime.fingerprint import fingerprint


def cache_folder() -> Path:
    return Path(os.environ.get("HOPEFEAR_CACHE") or user_cache_dir("hopefear"))


class KernelCache:
    """The part of Numba's cache interface that a dispatcher calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.cache_path = cache_folder()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            payload = pickle.loads(self._entry(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            _announce_compiling()
            return None
        return CompileResult._rebuild(context, *payload)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        entry = self._entry(signature, compiled.codegen)
        draft = entry.with_suffix(f".{os.urandom(8).hex()}")
        (name, kind, (code, bitcode)), *rest = compiled._reduce()
        payload = (name, kind, (code, _names_only(bitcode))), *rest
        # Without a writable cache every run compiles, but it still runs.
        with suppress(OSError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(numba.core.serialize.dumps(payload))
            draft.replace(entry)

    def _entry(self, signature: Any, codegen: Any) -> Path:
        module, name = self._function.__module__, self._function.__qualname__
        versions = (sys.version, numba.__version__, numba.config.BOUNDSCHECK)
        code = fingerprint(self._function, signature), _compiler_fingerprint()
        key = (code, codegen.magic_tuple(), versions)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        return self.cache_path / f"{module}.{name}.{digest}.bin"


def _names_only(bitcode: bytes) -> bytes:
    """Bitcode is for linking, and takes far longer to load than code. Numba needs its names."""
    module, names = binding.parse_bitcode(bitcode), ir.Module()
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration:
            ir.GlobalVariable(names, ir.IntType(8), symbol.name).initializer = ir.IntType(8)(0)
    return bytes(binding.parse_assembly(str(names)).as_bitcode())


@cache
def _compiler_fingerprint() -> str:
    """These two files hold the compiler's options, the intrinsics and the format of an entry."""
    files = Path(__file__), Path(__file__).with_name("kernel.py")
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@cache
def _announce_compiling() -> None:
    note("compiling for this machine; later runs skip these few seconds")
