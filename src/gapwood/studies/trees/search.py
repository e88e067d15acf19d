"""Sections 3.7 and 3.8: the search over the paper variant's settings."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.crossfit import Maker, Records, assign_folds, fits
from gapwood.pipeline.seeds import derive_seed
from gapwood.stats.scores import row_scores
from gapwood.studies.trees import models
from gapwood.studies.trees.names import SEARCHED


def search_settings(
    data: Dataset,
    *,
    n_folds: int,
    inner_folds: int,
    paper: Mapping[str, Any],
    stages: Sequence[Mapping[str, Sequence[Any]]],
    seed: int,
) -> Records:
    """Searches inside the first fold's training rows, then predicts its held-out rows once.

    Each stage is a grid over some settings, and starts from the best of the stages before it.
    """
    folds = assign_folds(data, n_folds, seed)
    train = data.take(np.flatnonzero(folds != 0))
    search_seed = derive_seed(seed, "search")
    inner = assign_folds(train, inner_folds, search_seed)
    records = Records()
    tried: list[tuple[float, dict[str, Any]]] = []
    best = dict(paper)
    for stage, grid in enumerate(stages, 1):
        for values in itertools.product(*grid.values()):
            settings = best | dict(zip(grid, values, strict=True))
            keys = {"data": data.label, "stage": stage, "trial": len(tried)}
            losses = []
            for fit in fits(train, inner, _maker(settings), search_seed):
                predictions = fit.predictions()
                losses.append(row_scores(predictions["y"], predictions["p"]))
                records.add("trials", predictions, **keys)
                records.add("summary", models.summary(fit), **keys, **_described(fit.model))
            tried.append((np.concatenate(losses).mean(), settings))
        best = min(tried, key=lambda trial: trial[0])[1]
    final = next(fits(data, folds, _maker(best), search_seed))
    records.add("predictions", final.predictions(), data=data.label, method=SEARCHED)
    return records


def _maker(settings: dict[str, Any]) -> Maker:
    named: dict[str, Any] = (
        {"moves": models.moves(settings["moves"])} if "moves" in settings else {}
    )
    return models.paper_tree(**settings | named)


def _described(model: Any) -> dict[str, Any]:
    names = ("min_leaf", "step", "n_burn", "n_draws", "thin")
    moves = " ".join(f"{model.moves[move]:g}" for move in models.MOVE_NAMES)
    return {"moves": moves} | {name: getattr(model, name) for name in names}
