"""Fits each part's stack, and an imputer if there are gaps."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gapwood.analysis.prepared import IMPUTER, MODEL, Prepared, part_name, some_of
from gapwood.ensemble.members import default_members
from gapwood.ensemble.stacking import StackedClassifier, StackedRegressor
from gapwood.missing.mice import MICE
from gapwood.parallel import progress_bar
from gapwood.pipeline.seeds import derive_seed
from gapwood.storage.files import save

_IMPUTER_ROWS, _IMPUTER_COLUMNS = 20_000, 200
_LIGHT_BART = {"n_trees": 20, "n_chains": 2, "n_burn": 150, "n_draws": 50, "thin": 2}


def make_stack(for_classes: bool, size: str, seed: int) -> Any:
    """`size` is the setting `model`."""
    stack = StackedClassifier if for_classes else StackedRegressor
    if size == "default":
        return stack(random_state=seed, progress=False)
    members = default_members(for_classes)
    members["bart"].set_params(**_LIGHT_BART)
    light = {name: members[name] for name in ("bart", "boosting", "linear")}
    return stack(light, n_folds=2, random_state=seed, progress=False)


def fit_parts(
    data: Prepared,
    which: str,
    folder: str | Path,
    size: str,
    seed: int,
    chains: Sequence[str | Path] = (),
) -> None:
    """Fits "all" parts or the one named, each into a subfolder. `chains` are that one's files."""
    parts = _parts(data, which)
    Path(folder).mkdir(parents=True, exist_ok=True)
    with progress_bar(len(parts), "fits done", True) as progress:
        for part in parts:
            (own := Path(folder, part_name(part))).mkdir(exist_ok=True)
            rows, own_seed = data.trained_on(part), derive_seed(seed, part_name(part))
            stack, X, y = _posed(data, rows, size, own_seed)
            sampled = [pickle.loads(Path(path).read_bytes()) for path in chains]
            save(stack.fit(X, y, groups=data.units[rows], parts=sampled), own / MODEL)
            used = np.sort(
                np.argsort(-stack.feature_importances_, kind="stable")[:_IMPUTER_COLUMNS]
            )
            del stack, X
            if data.X.isna().any(axis=None):
                some = some_of(rows, _IMPUTER_ROWS, np.random.default_rng(own_seed))
                imputer = MICE(n_sweeps=5, random_state=own_seed, progress=False)
                save(imputer.fit(data.finite.iloc[some, used]), own / IMPUTER)
            progress.advance(1)


def sample_chains(
    data: Prepared, which: str, share: int, n_shares: int, path: str | Path, size: str, seed: int
) -> None:
    """One share of a part's BART chains. The file lasts only until `fit_parts` has read it."""
    sampled = None
    for part in _parts(data, which):
        stack, X, y = _posed(data, data.trained_on(part), size, derive_seed(seed, part_name(part)))
        sampled = stack.sample_part(X, y, share, n_shares)
    Path(path).write_bytes(pickle.dumps(sampled))


def _parts(data: Prepared, which: str) -> list[int]:
    """Jobs are planned before the table is read, so one may name a fold that it does not have."""
    return [part for part in data.parts if which in ("all", part_name(part))]


def _posed(data: Prepared, rows: np.ndarray, size: str, seed: int) -> tuple[Any, Any, np.ndarray]:
    classes = data.design.classes
    y = data.y[rows] if classes is None else np.array(classes, dtype=object)[data.y[rows]]
    return make_stack(classes is not None, size, seed), data.X.iloc[rows], y
