"""The classes that a model file may hold, each under a tag that never changes.

A file names only tags. When a class moves or is renamed, its line here follows it.
"""

from functools import cache
from importlib import import_module

ESTIMATORS = {
    "tree classifier": "bdt.classifier.BayesianTreeClassifier",
    "forest classifier": "forest.estimators.BayesianForestClassifier",
    "forest regressor": "forest.estimators.BayesianForestRegressor",
    "proximity classifier": "forest.proximity.ProximityForestClassifier",
    "proximity regressor": "forest.proximity.ProximityForestRegressor",
    "bart classifier": "bart.estimators.BARTClassifier",
    "bart regressor": "bart.estimators.BARTRegressor",
    "bart survival": "bart.survival.BARTSurvival",
    "boosted classifier": "ensemble.boosting.BoostedClassifier",
    "boosted regressor": "ensemble.boosting.BoostedRegressor",
    "kernel classifier": "ensemble.kernel.KernelClassifier",
    "kernel regressor": "ensemble.kernel.KernelRegressor",
    "linear classifier": "ensemble.linear.LinearClassifier",
    "linear regressor": "ensemble.linear.LinearRegressor",
    "neighbours classifier": "ensemble.neighbours.NeighboursClassifier",
    "stacked classifier": "ensemble.stacking.StackedClassifier",
    "stacked regressor": "ensemble.regression.StackedRegressor",
    "stacked survival": "ensemble.survival.StackedSurvival",
    "hazard classifier": "ensemble.survival.HazardClassifier",
    "soft vote": "ensemble.voting.SoftVoteClassifier",
    "model averaging": "ensemble.voting.ModelAveragingClassifier",
    "bmic classifier": "bayesnet.classifier.BMICClassifier",
    "bnn classifier": "neural.estimators.BNNClassifier",
    "pbn classifier": "neural.estimators.PBNClassifier",
    "mice": "missing.mice.MICE",
}

PARTS = {
    "schema": "table.schema.Schema",
    "column": "table.columns.Column",
    "binning": "table.binning.Binning",
    "column bins": "table.binning.ColumnBins",
    "dense encoding": "table.dense.DenseEncoding",
    "column terms": "table.dense.ColumnTerms",
    "flat trees": "trees.flat.FlatTrees",
    "tree posterior": "trees.dirichlet.TreePosterior",
    "tree plan": "bdt.plan.TreePlan",
    "forest plan": "forest.plan.ForestPlan",
    "forest kind": "forest.plan.TreeType",
    "forest imputing": "forest.imputation.ImputerSettings",
    "forest scores": "forest.imputation.NormalScores",
    "forest completion": "forest.imputation.NewRowImputer",
    "forest posterior": "forest.imputation.ForestPosterior",
    "normal leaves": "forest.leaves.NormalLeaves",
    "bart plan": "bart.plan.BARTPlan",
    "bart prior": "bart.state.Prior",
    "bart scale": "bart.soft_splits.Scale",
    "bart sums": "bart.sums.TreeSums",
    "bart amounts": "bart.posteriors.NormalPosterior",
    "bart counts": "bart.posteriors.CountPosterior",
    "bart hurdle": "bart.posteriors.HurdlePosterior",
    "bart classes": "bart.posteriors.ProbitPosterior",
    "periods": "core.periods.Periods",
    "mice plan": "missing.plan.ImputationPlan",
    "mice step": "missing.plan.Step",
    "mice profile": "missing.profile.Profile",
    "mice support": "missing.support.Support",
    "mice departure": "missing.mnar.Departure",
    "mice completer": "missing.new_rows.Completer",
    "mice names": "missing.rules.Names",
    "mice rules": "missing.rules.Rules",
    "mice derivation": "missing.rules.Derivation",
    "mice condition": "missing.rules.Condition",
    "mice clusters": "missing.clusters.Clusters",
    "mice clustered": "missing.clusters.Clustered",
    "mice outcome": "missing.outcome.OutcomeModel",
    "mice factor": "missing.outcome.Factor",
    "mice predicted": "missing.outcome.Predicted",
    "mice fit": "missing.regression.Fit",
    "mice compatible": "missing.compatible.Compatible",
    "mice boxcox": "missing.conditionals.boxcox.BoxCox",
    "mice scale": "missing.conditionals.boxcox.Scale",
    "mice classes": "missing.conditionals.classes.Classes",
    "mice empirical": "missing.conditionals.empirical.Empirical",
    "mice forest": "missing.conditionals.forest.LeafDonors",
    "mice local": "missing.conditionals.local.LocalResiduals",
    "mice norm": "missing.conditionals.norm.Normal",
    "mice pmm": "missing.conditionals.pmm.Matching",
    "mice poisson": "missing.conditionals.poisson.Poisson",
    "mice rank": "missing.conditionals.rank.Ranked",
    "mice sample": "missing.conditionals.sample.Sample",
    "mice skew normal": "missing.conditionals.skew_normal.SkewNormal",
    "mice student": "missing.conditionals.student.Student",
    "network graph": "bayesnet.graph.Graph",
    "network posterior": "bayesnet.posterior.NetworkPosterior",
    "derived columns": "ensemble.boosting.Derived",
    "combined numbers": "ensemble.features.Combined",
    "gap flags": "ensemble.features.Gaps",
    "constraints": "ensemble.constraints.Constraints",
    "level means": "ensemble.features.LevelMeans",
    "smooth inputs": "ensemble.inputs.SmoothInputs",
    "kernel metric": "ensemble.metric.Metric",
    "kernel block": "ensemble.blocks.Block",
    "linear fit": "ensemble.linear.LinearFit",
    "stack": "ensemble.weights.Stack",
    "vote": "ensemble.weights.Vote",
    "stack noise": "ensemble.noise.Noise",
    "stack hurdle": "ensemble.noise.Hurdle",
    "stack counts": "ensemble.noise.Counts",
    "side model": "ensemble.noise.SideModel",
    "trend": "ensemble.trends.Trend",
    "net inputs": "neural.inputs.NetInputs",
    "net posterior": "neural.posterior.NetPosterior",
    "reading": "table.reading.record.Reading",
    "column rule": "table.reading.record.ColumnRule",
    "study": "analysis.saved_study.Study",
    "study reference": "analysis.saved_study.Reference",
    "policy": "analysis.predictions.Policy",
    "costs": "decide.costs.Costs",
    "drift profile": "table.drift.ColumnProfile",
}

HOLD_TRAINING_ROWS = {"proximity classifier", "proximity regressor"}

_PLACES = ESTIMATORS | PARTS
_TAGS = {f"gapwood.{place}": tag for tag, place in _PLACES.items()}


def tag_of(kind: type) -> str | None:
    """None for any other class, a user's subclass of one of these included."""
    return _TAGS.get(f"{kind.__module__}.{kind.__qualname__}")


@cache
def class_of(tag: str) -> type:
    module, _, name = _PLACES[tag].rpartition(".")
    return getattr(import_module(f"gapwood.{module}"), name)
