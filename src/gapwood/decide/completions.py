"""What a model would predict for rows if some of their gaps were filled."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gapwood.core.base import outputs
from gapwood.core.posterior import draws_last
from gapwood.missing.mice import MICE
from gapwood.parallel import row_blocks
from gapwood.stats.tilting import tilted
from gapwood.table.frames import as_frame
from gapwood.table.restore import fill_gaps

_BATCH_CELLS = 2**21  # of the completed rows that the model gets at once
_POOL = 3  # imputations are cheaper than predictions, so a cell's values are picked from more


class Completions:
    """Both methods give (draws, cases, outputs). Cells that they do not name stay gaps."""

    def __init__(self, model: Any, imputer: MICE, frame: pd.DataFrame, n_draws: int) -> None:
        if not isinstance(imputer, MICE):
            raise TypeError(f"imputer must be a fitted gapwood.MICE, not {type(imputer).__name__}.")
        self._model, self._imputer, self._frame, self._n_draws = model, imputer, frame, n_draws
        fills = imputer.draw_cells(frame, _POOL * n_draws)
        gaps, self._positions = frame.isna().to_numpy(), imputer.schema_.positions(frame)
        used = frame.columns.isin(getattr(model, "feature_names_in_", ()))
        used[self._positions] = False
        if (foreign := used & gaps.any(axis=0)).any():
            names = frame.columns[foreign].tolist()
            raise ValueError(f"The model uses columns that the imputer was not fitted to: {names}.")
        self._number = np.cumsum(gaps.T).reshape(gaps.shape[::-1]).T - 1  # of each gap
        self._values = np.full((gaps.sum(), _POOL * n_draws), np.nan)
        for column, drawn in fills.items():
            j = self._positions[column]
            self._values[self._number[gaps[:, j], j]] = drawn.T
        self._width = len(getattr(model, "classes_", [0]))

    def one_at_a_time(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Each named cell at evenly spaced quantiles of its imputations."""
        values = np.sort(self._values[self._number[rows, columns]])[:, _POOL // 2 :: _POOL]
        is_new = np.ones(values.shape, bool)
        is_new[:, 1:] = values[:, 1:] > values[:, :-1]
        cases = np.nonzero(is_new)[0]
        fills = np.full((self._frame.shape[1], len(cases)), np.nan)
        fills[columns[cases], np.arange(len(cases))] = values[is_new]
        return self._predict(rows[cases], fills)[is_new.cumsum().reshape(values.shape).T - 1]

    def together(self, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` cells of each of `rows`, imputed jointly."""
        values = self._values[self._number[rows], : self._n_draws]
        fills = np.where(chosen[..., None], values, np.nan).transpose(1, 2, 0)
        predicted = self._predict(np.tile(rows, self._n_draws), fills.reshape(len(fills), -1))
        return predicted.reshape(self._n_draws, len(rows), self._width)

    def _predict(self, rows: np.ndarray, fills: np.ndarray) -> np.ndarray:
        """`fills` is (columns, rows), encoded, with NaN for a cell that stays as it is."""
        if not len(rows):
            return np.empty((0, self._width))
        fills, imputer = fills[self._positions], self._imputer
        chosen = ~np.isnan(fills)
        values = {int(j): fills[j, chosen[j]] for j in np.flatnonzero(chosen.any(axis=1))}
        repeated = self._frame.iloc[rows].reset_index(drop=True)
        (filled,) = fill_gaps(repeated, imputer.schema_, imputer.levels_, chosen, [values])
        return outputs(self._model, filled)


def as_read(model: Any, imputer: MICE, X: Any) -> pd.DataFrame:
    """X with the gaps that the model sees. To a study's model, a code such as -999 is one."""
    if not hasattr(model, "study_"):
        return as_frame(X)
    codes = model.missing_codes
    for step in imputer.plan_.steps if hasattr(imputer, "plan_") else ():
        name, support = imputer.schema_.names[step.column], step.profile.support
        for code in {support.low, support.high}.intersection(codes.get(name, ())):
            warnings.warn(
                f"The imputer took {code:g} in {name!r} for a number, where the model sees a gap. "
                "Fit it to model.read(X).",
                stacklevel=3,
            )
    return model.read(X)


def batches(
    model: Any, imputer: MICE, frame: pd.DataFrame, gaps: np.ndarray, n_draws: int
) -> Iterator[tuple[Completions, np.ndarray, np.ndarray]]:
    """The rows with any of `gaps`, in runs whose completed copies fit in a bounded table.

    Each run comes as its completions, its places among their rows, and its places in `frame`.
    """
    n_gaps = gaps.sum(axis=1)
    gappy, row_cells = np.flatnonzero(n_gaps), n_draws * frame.shape[1]
    for block in row_blocks(len(gappy), max(_BATCH_CELLS // row_cells, 1)):
        rows = gappy[block]
        completions = Completions(model, imputer, frame.iloc[rows], n_draws)
        batch = n_gaps[rows].cumsum() * row_cells // _BATCH_CELLS
        for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(batch)) + 1):
            yield completions, own, rows[own]


def held_to(draws: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The draws, moved on the scale of log odds or of the amount to average to `now`."""
    return tilted(draws, now) if now.shape[1] > 1 else draws - mean_of(draws) + now


def mean_of(draws: np.ndarray) -> np.ndarray:
    return draws_last(draws).mean(axis=-1)
