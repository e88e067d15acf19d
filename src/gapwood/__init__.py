"""Trustworthy prediction from tables with missing values."""

from importlib import import_module
from typing import Any

# Names load on first use, so that a workflow job pays only for the imports that it needs.
_HOMES = {
    "BARTClassifier": "gapwood.bart.estimators",
    "BARTRegressor": "gapwood.bart.estimators",
    "BMICClassifier": "gapwood.bayesnet.classifier",
    "BNNClassifier": "gapwood.neural.estimators",
    "BayesianForestClassifier": "gapwood.forest.estimators",
    "BayesianForestRegressor": "gapwood.forest.estimators",
    "BayesianTreeClassifier": "gapwood.bdt.classifier",
    "MICE": "gapwood.missing.mice",
    "ModelAveragingClassifier": "gapwood.ensemble.voting",
    "PBNClassifier": "gapwood.neural.estimators",
    "ProximityForestClassifier": "gapwood.forest.proximity",
    "ProximityForestRegressor": "gapwood.forest.proximity",
    "SoftVoteClassifier": "gapwood.ensemble.voting",
    "StackedClassifier": "gapwood.ensemble.stacking",
    "StackedRegressor": "gapwood.ensemble.stacking",
    "ampute": "gapwood.missing.ampute",
    "gap_information": "gapwood.decide.information",
    "little_test": "gapwood.missing.little",
    "load": "gapwood.storage.files",
    "mic": "gapwood.dependence.mic",
    "mic_matrix": "gapwood.dependence.mic",
    "mic_test": "gapwood.dependence.mic",
    "missing_patterns": "gapwood.missing.diagnosis",
    "missingness_regression": "gapwood.missing.diagnosis",
    "normality_tests": "gapwood.missing.diagnosis",
    "plot_imputations": "gapwood.plots.imputation",
    "plot_network": "gapwood.plots.network",
    "plot_patterns": "gapwood.plots.missing",
    "plot_residuals": "gapwood.plots.imputation",
    "plot_tipping_point": "gapwood.plots.imputation_sensitivity",
    "plot_traces": "gapwood.plots.imputation",
    "plot_tree": "gapwood.plots.tree",
    "pool": "gapwood.missing.pooling",
    "pool_test": "gapwood.missing.pooling",
    "predict_collected": "gapwood.decide.collected",
    "read_table": "gapwood.table.reading",
    "save": "gapwood.storage.files",
    "sensitivity_sweep": "gapwood.missing.sensitivity",
    "tic": "gapwood.dependence.mic",
    "tipping_points": "gapwood.missing.sensitivity",
    "value_of_information": "gapwood.decide.information",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gapwood' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
