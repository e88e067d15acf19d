"""Trustworthy prediction from tables with missing values."""

from importlib import import_module
from typing import Any

# Names load on first use, so that a workflow job pays only for the imports that it needs.
_HOMES = {
    "BayesianTreeClassifier": "gapwood.bdt.classifier",
    "MICE": "gapwood.missing.mice",
    "ampute": "gapwood.missing.ampute",
    "plot_tree": "gapwood.plots.tree",
    "pool": "gapwood.missing.pooling",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gapwood' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
