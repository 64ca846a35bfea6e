"""Learn the weights of linear translation and rescoring models."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `hopefear --help` does not wait for Numba.
_EXPORTS = {
    "api.align": ["align"],
    "api.compare": ["compare"],
    "api.demo": ["generate_lists"],
    "api.export": ["export"],
    "api.force": ["force"],
    "api.importing": ["import_system"],
    "api.lm": ["lm"],
    "api.parts": ["line_search", "pro_pairs"],
    "api.rerank": ["rerank"],
    "api.score": ["score"],
    "api.train": ["train"],
    "api.translate": ["Translator", "load"],
    "api.tune": ["tune"],
    "errors": ["InputError", "InputWarning"],
    "lists.pool": ["Pool"],
    "lists.weight_files": ["read_weights", "write_weights"],
    "lists.weights": ["Weights"],
    "report.plots": [
        "plot_candidates",
        "plot_envelope",
        "plot_history",
        "plot_rounds",
        "plot_weights",
    ],
    "report.trees": ["plot_tree"],
    "report.surfaces": ["plot_line", "plot_plane"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hopefear' has no attribute {name!r}")
    return getattr(import_module(f"hopefear.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
