"""Learn the weights of linear translation and rescoring models."""

from importlib import import_module

__version__ = "0.1.0"

# Imported on first use, so that `hopefear --help` does not wait for Numba.
_HOMES = {
    "InputError": "errors",
    "InputWarning": "errors",
    "Weights": "nbest.weights",
    "read_weights": "nbest.weight_files",
    "write_weights": "nbest.weight_files",
    "rerank": "api.rerank",
    "score": "api.score",
    "tune": "api.tune",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hopefear' has no attribute {name!r}")
    return getattr(import_module(f"hopefear.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
