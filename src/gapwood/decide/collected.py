"""Predicting again once missing cells have been collected.

A gap may have told the model something. If that was only a hint at the hidden value, the value now
replaces it. If it was about the case itself, it still holds, and a plain prediction would lose it.
"""

from typing import Any

import numpy as np

from gapwood.core.base import outputs
from gapwood.decide.completions import as_read, batches, held_to, mean_of
from gapwood.missing.mice import MICE
from gapwood.settings import check_count, check_share

_SHARES = np.linspace(0, 1, 11)


def predict_collected(
    model: Any,
    imputer: MICE,
    X: Any,
    collected: Any,
    *,
    kept: float | None = None,
    n_draws: int = 48,
) -> np.ndarray:
    """Probabilities or amounts for the rows of X, after `collected` has filled some of their gaps.

    `kept` is the share of the gaps' own effect that remains: 0 gives the plain prediction, and 1
    keeps all of it. None judges it for each row by how far the collected values explain the effect.
    """
    n_draws = check_count("n_draws", n_draws, 2, 1000)
    if kept is not None:
        check_share("kept", kept)
    before, after = as_read(model, imputer, X), as_read(model, imputer, collected)
    if len(after) != len(before) or not before.columns.isin(after.columns).all():
        raise ValueError("collected must have the rows of X, in their order, and its columns.")
    after = after[before.columns]
    filled = before.isna().to_numpy() & after.notna().to_numpy()
    out = outputs(model, after)
    for completions, own, rows in batches(model, imputer, before, filled, n_draws):
        now, plain = outputs(model, before.iloc[rows]), out[rows]
        draws = completions.together(own, filled[rows])
        moved = held_to(draws, now)
        effect = mean_of(moved - draws if out.shape[1] == 1 else np.log(moved / draws.clip(1e-12)))
        effect *= _share_kept(draws, now, plain) if kept is None else kept
        odds = plain * np.exp(effect) if out.shape[1] > 1 else None
        out[rows] = plain + effect if odds is None else odds / odds.sum(axis=1, keepdims=True)
    return out[:, 0] if out.shape[1] == 1 else out


def _share_kept(draws: np.ndarray, now: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """(rows, 1): the posterior mean of the share of the effect that the values do not explain.

    If the hidden values explain a share, the plain prediction is centred that far from the
    completions' mean toward `now`. A priori they shift by about one of their standard deviations.
    """
    gap = now - mean_of(draws)
    direction = gap / np.maximum(np.linalg.norm(gap, axis=1, keepdims=True), np.finfo(float).tiny)
    centred = ((draws - mean_of(draws)) * direction).sum(axis=2, keepdims=True)
    spread = np.sqrt(mean_of(np.square(centred)))
    size, seen = ((v * direction).sum(axis=1, keepdims=True) for v in (gap, plain - now + gap))
    spread = np.maximum(spread, 1e-6 * size + np.finfo(float).tiny)
    shifts = _SHARES * size / spread
    logs = shifts * (seen / spread - shifts)
    chances = np.exp(logs - logs.max(axis=1, keepdims=True))
    return 1 - (chances * _SHARES).sum(axis=1, keepdims=True) / chances.sum(axis=1, keepdims=True)
