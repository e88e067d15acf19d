"""Asks each fit about the rows that it has not seen, within a budget of predictions.

Dependence, convergence and sensitivity are the saved model's.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gapwood.analysis.contributions import games_of
from gapwood.analysis.fitting import Fits, Fitted
from gapwood.analysis.preparation import Prepared, Sample, some_of
from gapwood.analysis.reasons import Reasons, find_reasons, typical_texts
from gapwood.analysis.rules import held_out_rules
from gapwood.analysis.sensitivity import sensitivity
from gapwood.core.outcomes import Family
from gapwood.core.target import Target
from gapwood.decide import explain
from gapwood.decide.shapley import LEAST_EVALS, MAX_EVALS
from gapwood.parallel import progress_bar
from gapwood.stats import clustered
from gapwood.table.wording import value_text

_MOST_COLUMNS = 30  # that a fit is asked about: those that it uses most
_REASON_TRIALS, _REASON_CELLS = 1_000_000, 40_000_000
_SETTLED_SHARE = 0.25
_UNEVEN = 8  # times the mean budget, for a row whose reasons are close
_IMPORTANCE_TRIALS, _MOST_REPEATS, _REPEATED_COLUMNS = (24_000, 100_000), 10, 3000
_CURVES, _CURVE_POINTS, _CURVE_ROWS = 6, 10, 120
_CHUNK_ROWS, _SOURCE_ROWS = 20_000, 20_000

STACK, AVERAGE, LINEAR = "stack", "average", "linear"


@dataclass(frozen=True)
class Explained:
    """Arrays have one entry for each row of the file, and NaN where no model scored it."""

    models: dict[str, np.ndarray]  # (rows, outputs), the stack first and the average last
    lower: np.ndarray
    upper: np.ndarray
    uncertainty: np.ndarray  # (rows, 3): total, aleatoric, epistemic
    outputs: np.ndarray  # the output that a row's reasons speak of
    reasons: np.ndarray  # this and the next are the parts of `Reasons`
    contributions: np.ndarray
    summaries: dict[str, Any]

    @property
    def mean(self) -> np.ndarray:
        return self.models[STACK]

    def write(self, folder: str | Path) -> None:
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        arrays = dict(vars(self), models=np.array(list(self.models.values())))
        notes = {"models": list(self.models), "summaries": arrays.pop("summaries")}
        for name, values in arrays.items():
            np.save(folder / f"{name}.npy", values)
        (folder / "notes.json").write_text(json.dumps(notes), encoding="utf-8")

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        notes = json.loads(Path(folder, "notes.json").read_text(encoding="utf-8"))
        arrays = {path.stem: np.load(path) for path in Path(folder).glob("*.npy")}
        models = dict(zip(notes["models"], arrays.pop("models"), strict=True))
        return cls(models, **arrays, summaries=notes["summaries"])


def explain_study(data: Prepared, fits: Fits, family: Family, level: float, seed: int) -> Explained:
    rng, n_rows = np.random.default_rng(seed), len(data.frame)
    shape, reasons = (n_rows, family.n_outputs), Reasons.none(n_rows)
    out = Explained(
        models={},
        lower=np.full(shape, np.nan),
        upper=np.full(shape, np.nan),
        uncertainty=np.full((n_rows, 3), np.nan),
        outputs=np.zeros(n_rows, int),
        reasons=reasons.columns,
        contributions=reasons.values,
        summaries={"typical": {}},
    )
    sampled, n_repeats = _importance_sample(data, rng)
    increases = []
    with progress_bar(len(data.parts) + 1, "Explaining") as progress:
        for part in data.parts:
            fit, rows = Fitted(data, fits, part), data.scored_by(part)
            source = some_of(data.trained_on(part), _SOURCE_ROWS, rng)
            columns = np.argsort(-fit.model.feature_importances_, kind="stable")[:_MOST_COLUMNS]
            out.summaries["typical"][str(part)] = typical_texts(fit.model)
            for start in range(0, len(rows), _CHUNK_ROWS):
                _predict(out, data, fit, rows[start : start + _CHUNK_ROWS], level)
            _find_reasons(out, data, fit, rows, family)
            if len(some := sampled.rows[own := np.isin(sampled.rows, rows)]):
                X, y, donors = (
                    data.X.iloc[some],
                    Target(family, sampled.y[own]),
                    data.X.iloc[source],
                )
                added = explain.loss_increase(fit.predict, X, y, columns, donors, n_repeats, rng)
                increases.append(pd.DataFrame(added, some, columns))
            progress.advance(1)
        importance = _importance(data, out, pd.concat(increases).loc[sampled.rows], sampled)
        ranked = [data.design.predictors.index(row["column"]) for row in importance]
        shown = data.X.iloc[_cross_section(data, out.mean / data.exposure[:, None])]
        out.summaries.update(  # `fit` is now the saved model, which comes last
            importance=importance,
            importance_rows=len(sampled.rows),
            dependence=_dependence(fit, shown, ranked[:_CURVES], data.X.iloc[source]),
            weights=fit.model.weights_["weight"].to_dict(),
            sat_out=[name for name, own in fit.model.weights_.get("sits_out", {}).items() if own],
            convergence=_convergence(fit.model, shown),
            rules=held_out_rules(data, family, rng),
            sensitivity=sensitivity(data, fit, ranked, family, rng),
        )
    return out


def _predict(out: Explained, data: Prepared, fit: Fitted, rows: np.ndarray, level: float) -> None:
    exposure = {"exposure": data.exposure[rows]} if "exposure" in data.design.roles else {}
    predicted, members = fit.in_full(data.X.iloc[rows], level, **exposure)
    mean, out.lower[rows], out.upper[rows], out.uncertainty[rows] = predicted
    for name, values in {
        STACK: mean,
        **members,
        AVERAGE: fit.baseline * data.exposure[rows, None],
    }.items():
        if name not in out.models:
            out.models[name] = np.full(out.lower.shape, np.nan)
        out.models[name][rows] = values


def _find_reasons(
    out: Explained, data: Prepared, fit: Fitted, rows: np.ndarray, family: Family
) -> None:
    """The highest predictions are those that need defending, so no budget cuts theirs short."""
    n_rows, n_columns = data.X.shape
    affordable = min(_REASON_TRIALS, _REASON_CELLS // n_columns) // n_rows
    budget = int(np.clip(_UNEVEN * affordable, LEAST_EVALS, MAX_EVALS)), affordable
    out.outputs[rows] = family.focus(out.mean[rows])
    ranks = np.argsort(-out.mean[rows, out.outputs[rows]], kind="stable").argsort()
    is_high = (ranks < _SETTLED_SHARE * len(rows)) | (affordable >= MAX_EVALS)
    for own, limits in (rows[is_high], (MAX_EVALS, np.inf)), (rows[~is_high], budget):
        if len(own):
            games = games_of(fit.model, data.X.iloc[own])
            games = replace(games, play=lambda X: family.additive(fit.predict(X)))
            found = find_reasons(games, out.outputs[own], data.exposure[own], *limits)
            out.reasons[own], out.contributions[own] = found


def _importance_sample(data: Prepared, rng: np.random.Generator) -> tuple[Sample, int]:
    """Tested rows, and how often each is tried."""
    tested, n_columns = data.sample(data.tested, as_rates=True), len(data.design.predictors)
    n_rows = len(tested.rows)
    size = np.clip(4 * n_rows, *_IMPORTANCE_TRIALS) / min(n_columns, _MOST_COLUMNS)
    if size >= n_rows:
        affordable = _REPEATED_COLUMNS // n_columns  # a wide row is slow
        return tested, int(np.clip(min(size // n_rows, affordable), 1, _MOST_REPEATS))
    chances = data.family.sampling_weights(tested.y)
    chances = np.minimum(chances * size / chances.sum(), 1)
    chosen = rng.random(n_rows) < chances
    return Sample(*(own[chosen] for own in tested._replace(weights=tested.weights / chances))), 1


def _importance(
    data: Prepared, out: Explained, increases: pd.DataFrame, sampled: Sample
) -> list[dict[str, Any]]:
    """As shares of the stack's loss. A column that a fold hardly uses counts as zero there."""
    tested, rows = data.sample(data.tested, as_rates=True), []
    rates = out.mean[tested.rows] / data.exposure[tested.rows, None]
    loss = np.average(data.family.row_loss(rates, tested.y), weights=tested.weights) or 1.0
    for j, added in increases.fillna(0).items():
        value, lower, upper, *_ = clustered.mean(added.to_numpy() / loss, *sampled[2:])
        name = data.design.predictors[j]
        rows.append({"column": name, "increase": value, "lower": lower, "upper": upper})
    return sorted(rows, key=lambda row: -row["increase"])


def _cross_section(data: Prepared, mean: np.ndarray) -> np.ndarray:
    """Tested rows, evenly spaced by prediction, so that these few average as all of them do."""
    rows = data.tested
    ordered = rows[np.lexsort((mean[rows].max(axis=1), mean[rows].argmax(axis=1)))]
    ends = data.target.take(ordered).weighted(np.ones(len(rows))).cumsum()
    places = ends.searchsorted((np.arange(_CURVE_ROWS) + 0.5) * ends[-1] / _CURVE_ROWS, "right")
    return ordered[places if "weight" in data.design.roles else np.unique(places)]


def _dependence(
    fit: Fitted, X: pd.DataFrame, columns: list[int], source: pd.DataFrame
) -> list[dict[str, Any]]:
    return [
        {
            "column": values.name,
            "ordered": explain.is_ordered(values),
            "values": [None if pd.isna(value) else value_text(value, 3) for value in values],
            "means": means.tolist(),
        }
        for values, means in explain.partial_dependence(
            fit.predict, X, columns, source, _CURVE_POINTS
        )
    ]


def _convergence(model: Any, X: pd.DataFrame) -> list[dict[str, Any]]:
    rows = []
    for name in ("bart", "tree"):
        if name in model.members_:
            table = model.members_[name].convergence(X)
            rows.append(
                {
                    "model": name,
                    "chains": int(model.members_[name].plan_.n_chains),
                    "typical_rhat": float(table.loc["prediction_median", "rhat"]),
                    "worst_rhat": float(table["rhat"].max()),
                    "typical_ess": float(table.loc["prediction_median", "ess"]),
                }
            )
    return rows
