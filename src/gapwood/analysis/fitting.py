"""Each part's stack, and its imputer: fitted, saved and read back."""

import pickle
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapwood.analysis.collecting import fit_imputer
from gapwood.analysis.predictions import Predicted
from gapwood.analysis.preparation import Prepared, some_of
from gapwood.analysis.splitting import UNLABELLED
from gapwood.core.outcomes.numbers import BY_SETTING
from gapwood.ensemble.members import suited_to
from gapwood.ensemble.regression import StackedRegressor
from gapwood.ensemble.stacking import StackedClassifier
from gapwood.ensemble.survival import StackedSurvival
from gapwood.pipeline.seeds import derive_seed
from gapwood.storage.files import load, save
from gapwood.table.schema import Schema

MODEL, IMPUTER = "model.gapwood", "imputer.gapwood"
# The study has left out any wild target already, and named it.
_STACKS: dict[str, Any] = {
    **{
        family.name: partial(StackedRegressor, family=key, outliers="keep")
        for key, family in BY_SETTING.items()
    },
    "binary": StackedClassifier,
    "multiclass": StackedClassifier,
    "survival": StackedSurvival,
}
_IMPUTER_ROWS, _IMPUTER_COLUMNS = 20_000, 200
_LIGHT_BART = {"n_trees": 20, "n_chains": 2, "n_burn": 150, "n_draws": 50, "thin": 2}

Fits = Sequence[str | Path]
"""The folders that `fit_parts` filled."""


def part_name(part: int) -> str:
    return "final" if part == UNLABELLED else f"fold{part + 1}"


def fit_parts(
    data: Prepared,
    which: str,
    folder: str | Path,
    size: str,
    seed: int,
    chains: Sequence[str | Path] = (),
) -> None:
    """Fits "all" parts or the one named, each into a subfolder. `chains` are that one's files."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for part in _parts(data, which):
        fit_part(data, part, Path(folder, part_name(part)), size, seed, chains)


def fit_part(
    data: Prepared, part: int, folder: Path, size: str, seed: int, chains: Sequence[str | Path] = ()
) -> None:
    """`size` is the setting `model`."""
    folder.mkdir(exist_ok=True)
    rows, seed = data.trained_on(part), derive_seed(seed, part_name(part))
    stack = _unfitted(data, part, size, seed)
    sampled = [pickle.loads(Path(path).read_bytes()) for path in chains]
    save(stack.fit(**_training(data, rows), parts=sampled), folder / MODEL)
    used = np.sort(np.argsort(-stack.feature_importances_, kind="stable")[:_IMPUTER_COLUMNS])
    schema = stack.schema_
    del stack
    if part == UNLABELLED or data.X.isna().any(axis=None):  # new rows may have gaps
        some = some_of(rows, _IMPUTER_ROWS, np.random.default_rng(seed))
        save(fit_imputer(data.finite.iloc[some, used], schema, seed), folder / IMPUTER)


def sample_chains(
    data: Prepared, which: str, share: int, n_shares: int, path: str | Path, size: str, seed: int
) -> None:
    """One share of a part's BART chains. The file lasts only until `fit_parts` has read it."""
    sampled = None
    for part in _parts(data, which):
        stack = _unfitted(data, part, size, derive_seed(seed, part_name(part)))
        training = _training(data, data.trained_on(part))
        sampled = stack.sample_part(**training, part=share, n_parts=n_shares)
    Path(path).write_bytes(pickle.dumps(sampled))


def _parts(data: Prepared, which: str) -> list[int]:
    """Jobs are planned before the table is read, so one may name a fold that it does not have."""
    return [part for part in data.parts if which in ("all", part_name(part))]


def _unfitted(data: Prepared, part: int, size: str, seed: int) -> Any:
    effort = "high" if size == "best" else "default"
    stack = _STACKS[data.family.name](effort=effort, random_state=seed, progress=False)
    members = stack.set_params(monotonic_cst=data.design.monotonic_cst or None)._members()
    if size == "light":
        members["bart"].set_params(**_LIGHT_BART)
        light = {name: members[name] for name in ("bart", "boosting", "linear")}
        stack.set_params(estimators=light, n_folds=2)
    elif part != UNLABELLED:  # the report compares every member, with weight or without
        stack.set_params(estimators=suited_to(Schema.learn(data.X, keep_rare=False), members))
    return stack


def _training(data: Prepared, rows: np.ndarray) -> dict[str, Any]:
    """The arguments of a stack's `fit`."""
    target = data.target.take(rows)
    y = (
        data.family.decode(target.y)
        if target.censored is None
        else pd.DataFrame({"event": ~target.censored, "time": target.y})
    )
    given = {"groups": target.groups, "sample_weight": target.weights, "exposure": target.exposure}
    return {"X": data.X.iloc[rows], "y": y} | {
        k: own for k, own in given.items() if own is not None
    }


class Fitted:
    """A fit read back, speaking of all the study's outputs even if its rows lacked a rare class."""

    def __init__(self, data: Prepared, fits: Fits, part: int) -> None:
        self._folder = next(filter(Path.is_dir, (Path(own, part_name(part)) for own in fits)))
        self.model, self.baseline = load(self._folder / MODEL), data.baseline(part)
        if data.family.horizon is not None:
            self.model.horizon = data.family.horizon
        self._known = [list(data.family.labels).index(own) for own in self.model.family_.labels]

    @cached_property
    def imputer(self) -> Any:
        return load(self._folder / IMPUTER)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """(rows, outputs)."""
        return self._widened(self.model.family_.outputs(self.model, X))

    def in_full(
        self, X: pd.DataFrame, level: float, **exposure: Any
    ) -> tuple[Predicted, dict[str, np.ndarray]]:
        """The stack's figures and each member's own, shaped (rows, outputs)."""
        summary, members = self.model.predict_with_members(X, level, **exposure)
        mean, lower, upper = map(self._widened, summary[:3])
        predicted = Predicted(mean, lower, upper, summary.uncertainty.to_numpy())
        return predicted, {name: self._widened(own) for name, own in members.items()}

    def _widened(self, values: np.ndarray) -> np.ndarray:
        # A class that training never showed keeps its share of the baseline.
        wide, unknown = (
            np.tile(self.baseline, (len(values), 1)),
            np.delete(self.baseline, self._known),
        )
        wide[:, self._known] = values.reshape(len(values), -1) * (1 - unknown.sum())
        return wide
