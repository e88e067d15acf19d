"""The one place where a study fits anything: a stack, and an imputer if there are gaps."""

from pathlib import Path
from typing import Any

import numpy as np

from gapwood.ensemble.members import default_members
from gapwood.ensemble.stacking import StackedClassifier, StackedRegressor
from gapwood.missing.mice import MICE
from gapwood.parallel import progress_bar
from gapwood.storage.files import save
from gapwood.studies.analyse.prepared import IMPUTER, MODEL, Prepared, part_name, some_of
from gapwood.studies.seeds import derive_seed

_IMPUTER_ROWS = 20_000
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


def fit_parts(data: Prepared, which: str, folder: str | Path, size: str, seed: int) -> None:
    """Fits "all" parts or the one named, each into a subfolder. A long table may lack that fold."""
    parts = [part for part in data.parts if which in ("all", part_name(part))]
    Path(folder).mkdir(parents=True, exist_ok=True)
    with progress_bar(len(parts), "fits done", True) as progress:
        for part in parts:
            (own := Path(folder, part_name(part))).mkdir(exist_ok=True)
            _fit(data, part, own, size, derive_seed(seed, part_name(part)))
            progress.advance(1)


def _fit(data: Prepared, part: int, folder: Path, size: str, seed: int) -> None:
    rows, classes = data.trained_on(part), data.design.classes
    y = data.y[rows] if classes is None else np.array(classes, dtype=object)[data.y[rows]]
    stack = make_stack(classes is not None, size, seed)
    save(stack.fit(data.X.iloc[rows], y, groups=data.units[rows]), folder / MODEL)
    del stack
    if data.X.isna().any(axis=None):
        some = some_of(rows, _IMPUTER_ROWS, np.random.default_rng(seed))
        imputer = MICE(n_sweeps=5, random_state=seed, progress=False)
        save(imputer.fit(data.finite.iloc[some]), folder / IMPUTER)
