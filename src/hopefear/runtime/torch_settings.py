"""Where PyTorch computes, and on how many threads. Only code that needs PyTorch imports this."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import torch


def best_device() -> Any:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def training_dtype(device: Any) -> Any:
    """bfloat16 is twice as fast where the processor has it, and many times slower where not."""
    if device.type == "cuda":
        return torch.float32  # small networks do not fill a GPU anyway
    found = torch.cpu.get_capabilities()
    return torch.bfloat16 if found.get("avx512_bf16") or found.get("amx_bf16") else torch.float32


class _Users:
    lock, count, before = Lock(), 0, 0


@contextmanager
def on_threads(threads: int | None) -> Iterator[None]:
    """The caller may use PyTorch too, so the setting from before our first thread is put back."""
    with _Users.lock:
        own = torch.get_num_threads()  # this also fixes the thread's own setting
        _Users.before = _Users.before if _Users.count else own
        _Users.count += 1
        torch.set_num_threads(threads or _Users.before)
    try:
        yield
    finally:
        with _Users.lock:
            _Users.count -= 1
            torch.set_num_threads(_Users.before)
