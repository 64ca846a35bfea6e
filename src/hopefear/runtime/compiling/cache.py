"""Machine code kept between runs, in place of Numba's own cache.

Numba's cache misses a change to a callee in another file, can pair one process's index with
another's data, and imports the whole compiler (and SciPy) just to load a function. Here each
entry is one file, named by everything its code depends on and renamed into place.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.misc.appdirs import user_cache_dir

from hopefear.runtime.compiling.fingerprint import fingerprint
from hopefear.runtime.compiling.processors import own_processor, usable_processors
from hopefear.runtime.compiling.signatures import Signature

_LONGEST_WAIT = 60  # seconds, for another process that is compiling the same kernel


def cache_folder() -> Path:
    return Path(os.environ.get("HOPEFEAR_CACHE") or user_cache_dir("hopefear"))


class Entry:
    """The machine code of a kernel, for one signature."""

    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        self._function, self._signature = function, signature
        versions = sys.version, numba.__version__, numba.config.BOUNDSCHECK
        self._key = fingerprint(function, signature), _compiler_fingerprint(), versions

    def loaded(self) -> Any:
        """None if the cache lacks it."""
        for processor in usable_processors():
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                payload = pickle.loads(self.path_for(processor).read_bytes())
                return CompileResult._rebuild(cpu_target.target_context, *payload)
        return None

    def compiled(self) -> Any:
        """Without a writable cache every run compiles, but it still runs."""
        from hopefear.runtime.compiling.compiler import compile_kernel

        compiled = compile_kernel(self._function, self._signature)
        (name, kind, (code, bitcode)), *rest = compiled._reduce()
        payload = (name, kind, (code, _names_only(bitcode))), *rest
        path = self.path_for(own_processor())
        draft = path.with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(numba.core.serialize.dumps(payload))
            draft.replace(path)
        return compiled

    @contextmanager
    def turn(self, wait: float = _LONGEST_WAIT) -> Iterator[bool]:
        """Keep other processes from compiling it too. Yield whether that succeeded."""
        from filelock import FileLock

        lock = self.path_for(own_processor()).with_suffix(".lock")
        with ExitStack() as stack:
            is_ours = False
            with suppress(OSError, NotImplementedError):
                stack.enter_context(FileLock(lock, timeout=wait))
                is_ours = True
            yield is_ours
        with suppress(OSError):
            if is_ours:
                lock.unlink()

    def path_for(self, processor: object) -> Path:
        module, name = self._function.__module__, self._function.__qualname__
        digest = hashlib.sha256(repr((self._key, processor)).encode()).hexdigest()[:24]
        return cache_folder() / f"{module}.{name}.{digest}.bin"


def _names_only(bitcode: bytes) -> bytes:
    """Bitcode is for linking, and takes far longer to load than code. Numba needs its names."""
    module, names = binding.parse_bitcode(bitcode), ir.Module()
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration:
            ir.GlobalVariable(names, ir.IntType(8), symbol.name).initializer = ir.IntType(8)(0)
    return bytes(binding.parse_assembly(str(names)).as_bitcode())


@cache
def _compiler_fingerprint() -> str:
    """These files hold the compiler's options, the intrinsics and the format of an entry."""
    names = "cache.py", "compiler.py", "by_reference.py", "../kernel.py"
    files = (Path(__file__).parent / name for name in names)
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
