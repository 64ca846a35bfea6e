"""Learn the weights of linear translation and rescoring models."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi are imported on first use, so `hopefear --help` does not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
