"""Trustworthy prediction from tables with missing values."""

import lazy_loader

__version__ = "0.1.0"

# The names of __init__.pyi load on first use, so that a job pays only for the imports it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
