"""Writes the sample file of the current format: `./run python tests/storage/make_sample.py`.

A released version's sample is never made again. Before a release, delete it first.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import gapwood
from gapwood.analysis.collecting import fit_imputer
from gapwood.analysis.predictions import Policy, predict_rows
from gapwood.analysis.saved_study import Reference, Study
from gapwood.decide.costs import Costs
from gapwood.missing.conditionals import METHODS
from gapwood.storage import versions
from gapwood.storage.files import save_with
from gapwood.table.drift import learn_profile
from gapwood.table.reading import ColumnRule, Reading

SAMPLES = Path(__file__).parent / "samples"
N_SCORED = 8


def table(n_rows=60):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows).round(2),
            "count": rng.poisson(4, n_rows).astype(float),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
        }
    )
    amounts = 2 * X["size"] + (X["colour"] == "red") + rng.normal(size=n_rows) / 2
    return X.mask(rng.random(X.shape) < 0.15), amounts, amounts.gt(0).map({True: "y", False: "n"})


def fitted_models():
    """Every estimator, as small as it goes, by a name that later samples keep."""
    from gapwood.ensemble.boosting import BoostedClassifier, BoostedRegressor
    from gapwood.ensemble.kernel import KernelClassifier, KernelRegressor
    from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
    from gapwood.ensemble.neighbours import NeighboursClassifier

    X, amounts, labels = table()
    chains = {"n_chains": 2, "n_burn": 20, "n_draws": 8, "thin": 1}
    forest = {"n_trees": 3, "n_imputations": 2, "n_sweeps": 1}
    proximity = {"n_trees": 3, "n_rounds": 1, "round_trees": 2}
    net = {"n_nets": 1, "n_hidden": 2, "n_steps": 20, "n_draws": 4}
    tree = gapwood.BayesianTreeClassifier(gamma=1.0, **chains | {"n_burn": 300})
    pair = {"tree": tree, "linear": LinearClassifier()}
    bart = gapwood.BARTRegressor(n_trees=3, **chains)
    classifiers = {
        "tree": tree,
        "published tree": tree.as_published(n_burn=300, n_draws=8, min_leaf=5),
        "forest classifier": gapwood.BayesianForestClassifier(n_folds=2, **forest),
        "published forest classifier": gapwood.BayesianForestClassifier.as_published(**forest),
        "proximity classifier": gapwood.ProximityForestClassifier(**proximity),
        "bart classifier": gapwood.BARTClassifier(n_trees=3, **chains),
        "boosted classifier": BoostedClassifier(),
        "kernel classifier": KernelClassifier(),
        "linear classifier": LinearClassifier(),
        "bmic": gapwood.BMICClassifier(n_draws=8),
        "bnn": gapwood.BNNClassifier(**net),
        "pbn": gapwood.PBNClassifier(**net),
        "soft vote": gapwood.SoftVoteClassifier(pair),
        "model averaging": gapwood.ModelAveragingClassifier(pair, n_folds=2),
        "monotone stack": gapwood.StackedClassifier(
            {"boosting": BoostedClassifier(), "neighbours": NeighboursClassifier()},
            monotonic_cst={"size": 1},
            n_folds=2,
        ),
        "stacked classifier": gapwood.StackedClassifier(pair, n_folds=2),
    }
    regressors = {
        "forest regressor": gapwood.BayesianForestRegressor(n_folds=2, **forest),
        "published forest regressor": gapwood.BayesianForestRegressor.as_published(**forest),
        "proximity regressor": gapwood.ProximityForestRegressor(**proximity),
        "bart regressor": bart,
        "boosted regressor": BoostedRegressor(),
        "kernel regressor": KernelRegressor(),
        "linear regressor": LinearRegressor(),
        "stacked regressor": gapwood.StackedRegressor(
            {"bart": bart, "linear": LinearRegressor()}, n_folds=2
        ),
    }
    survival = {
        "bart survival": gapwood.BARTSurvival(n_trees=3, **chains),
        "stacked survival": gapwood.StackedSurvival(pair, horizon=0.5, n_folds=2),
    }
    times = pd.DataFrame({"event": amounts > -2, "time": np.exp(-amounts / 2)})
    rates = {"linear": LinearRegressor(), "boosting": BoostedRegressor()}
    counts = {"stacked counts": gapwood.StackedRegressor(rates, family="count", n_folds=2)}
    costs = {"stacked costs": gapwood.StackedRegressor(rates, family="nonnegative", n_folds=2)}
    counts["bart counts"] = clone(bart).set_params(family="count")
    costs["bart costs"] = clone(bart).set_params(family="nonnegative")
    imputers = {f"mice {name}": gapwood.MICE(2, 1, name) for name in ["auto", *METHODS]}
    imputers["mice ruled"] = gapwood.MICE(
        2,
        1,
        analysis="size ~ bs(count, df=3) + (1 | colour)",
        derived={"flag": "where(size > 0, 'y', 'n')"},
        where={"count": "size > -1"},
    )
    imputers["mice shifted"] = gapwood.MICE(2, 1, delta={"size": 1.0, "colour": {"red": 0.5}})
    models = {}
    groups = (classifiers, labels), (regressors, amounts), (survival, times), (imputers, None)
    groups += (counts, amounts.clip(0).round()), (costs, amounts.clip(0))
    for group, y in groups:
        for name, model in group.items():
            rows = X.assign(flag=labels.mask(X["size"] > 1)) if y is None else X
            fresh = clone(model).set_params(random_state=0, n_jobs=1)
            models[name] = fresh.fit(rows, y)
    rng = np.random.default_rng(0)
    sizes = 50 * rng.normal(size=(500, 1)) + rng.normal(size=(500, 2))
    long = pd.DataFrame(sizes, columns=["size", "count"])
    long["colour"] = [f"shade {k % 70}" for k in range(500)]
    models["derived boosting"] = BoostedClassifier(learning_rate=1, extra_depth=-3, random_state=0)
    models["derived boosting"].set_params(n_jobs=1).fit(long, long["size"] > long["count"])
    return models | {"hazard classifier": models["stacked survival"].members_["linear"]}


def outputs(model, X):
    """All that a model says about some rows, as plain lists."""
    if isinstance(model, gapwood.MICE):
        rows = X.assign(flag=None)
        tables = (model.transform(rows), *model.draw(rows))
        # A cluster's label is never imputed, and NaN would equal nothing.
        return [np.nan_to_num(model.schema_.encode(t), nan=-1).tolist() for t in tables]
    return [part.tolist() for part in predict_rows(model, X) if part is not None]


def write(path, models):
    """The file's model is a study's stack, and the others lie beside it."""
    stack, X = models["stacked classifier"], table()[0]
    rules = [ColumnRule(c.name, "label" if c.levels else "number") for c in stack.schema_.columns]
    policy = Policy(costs=Costs(), training_shares=(0.4, 0.6), prevalence=(0.9, 0.1))
    reference = Reference({"target": ColumnRule("y", "label")}, (), None, (0.9, 0.8, 1.0), ("id",))
    profile = learn_profile(stack.schema_, X)
    imputer = fit_imputer(X, stack.schema_, 0)
    study = Study("y", ("id",), Reading(tuple(rules)), profile, policy, None, reference, imputer)
    save_with(stack, path, {"study": study, "others": models}, training_rows=True)


if __name__ == "__main__":
    sample = SAMPLES / f"format-{versions.VERSION}.gapwood"
    if sample.exists():
        raise SystemExit(f"{sample} exists. A changed format needs a new version.")
    models, rows = fitted_models(), table()[0].head(N_SCORED)
    SAMPLES.mkdir(exist_ok=True)
    write(sample, models)
    record = {
        "rows": json.loads(rows.to_json(orient="records")),
        "outputs": {name: outputs(model, rows) for name, model in models.items()},
    }
    sample.with_suffix(".json").write_text(json.dumps(record) + "\n")
