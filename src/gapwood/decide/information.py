"""The value of information: which missing cell is worth collecting.

A gap may itself be a sign, and filling it in erases that sign. So each row's predictions under its
completions are moved, on the scale of log odds or of the amount, until they average to the row's
prediction as it stands. That holds its pattern of gaps fixed, and no value can then be negative.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapwood.core.base import outputs
from gapwood.decide.completions import as_read, batches, held_to, mean_of
from gapwood.decide.costs import Costs
from gapwood.missing.mice import MICE
from gapwood.parallel import progress_bar
from gapwood.settings import check_count
from gapwood.stats.entropy import entropy


@dataclass(frozen=True, eq=False)
class GapInformation:
    """
    Attributes
    ----------
    cells : DataFrame shaped like X
        By how much collecting that one cell is expected to lower the row's loss: its cost if costs
        were given, or else its log loss or squared error. NaN where the cell is observed.
    rows : DataFrame
        Each row's `uncertainty` (entropy in nats, or variance), the part of it that comes
        `from_gaps`, and that part's `share`.
    """

    cells: pd.DataFrame
    rows: pd.DataFrame
    _resolved: np.ndarray  # shaped like `cells`: the uncertainty that each would remove

    def work_list(self) -> pd.DataFrame:
        """Every gap, the most valuable first, with its `row` label and its `position` from 0."""
        values = self.cells.to_numpy()
        i, j = np.nonzero(~np.isnan(values))
        order = np.lexsort((-self._resolved[i, j], -values[i, j]))
        i, j = i[order], j[order]
        return pd.DataFrame(
            {
                "row": self.cells.index.to_flat_index()[i],
                "position": i,
                "column": self.cells.columns.to_flat_index()[j],
                "value": values[i, j],
                "uncertainty_removed": self._resolved[i, j],
            }
        )


def value_of_information(
    model: Any, imputer: MICE, X: Any, costs: Costs | None = None, **settings: Any
) -> pd.DataFrame:
    """The expected fall in loss from collecting each missing cell: `gap_information(...).cells`."""
    return gap_information(model, imputer, X, costs, **settings).cells


def gap_information(
    model: Any,
    imputer: MICE,
    X: Any,
    costs: Costs | None = None,
    *,
    columns: Sequence[Any] | None = None,
    n_draws: int = 16,
    progress: bool | None = None,
) -> GapInformation:
    """What the gaps of X cost, row by row and cell by cell.

    Parameters
    ----------
    model
        Any fitted classifier or regressor that takes gaps.
    imputer
        A `MICE` fitted to the training X, without the target.
    costs
        For two classes, of which the second is the event: values are then in these units, and a
        cell is worth something only if it could change the decision.
    columns
        Those that can be collected; by default all. Gaps in the others get NaN.
    n_draws
        How many values of each cell the model is asked about.
    """
    n_draws, frame = check_count("n_draws", n_draws, 2, 1000), as_read(model, imputer, X)
    gaps = frame.isna().to_numpy()
    asked = gaps if columns is None else gaps & _among(frame, columns)
    now = outputs(model, frame)
    if costs is not None and now.shape[1] != 2:
        raise ValueError("costs apply to two classes only; leave them out for this model.")
    resolved, values = np.full((2, *gaps.shape), np.nan)
    from_gaps = np.zeros(len(frame))
    with progress_bar(int(gaps.sum()), "Valuing the gaps", progress) as bar:
        for completions, own, rows in batches(model, imputer, frame, gaps, n_draws):
            i, j = np.nonzero(asked[rows])
            singly = held_to(completions.one_at_a_time(own[i], j), now[rows[i]])
            values[rows[i], j] = resolved[rows[i], j] = _gain(singly, entropy)
            if costs is not None:
                values[rows[i], j] = _gain(singly, lambda p: costs.least_loss(p[..., 1]))
            several = np.flatnonzero(gaps[rows].sum(axis=1) > np.minimum(asked[rows].sum(1), 1))
            together = completions.together(own[several], gaps[rows[several]])
            from_gaps[rows[several]] = _gain(held_to(together, now[rows[several]]), entropy)
            bar.advance(int(gaps[rows].sum()))
    # All the gaps hold at least what one does, which two noisy estimates need not show.
    from_gaps = np.fmax(from_gaps, np.fmax.reduce(resolved, axis=1))
    total = np.maximum(_total_uncertainty(model, frame, now), from_gaps)
    share = np.divide(from_gaps, total, out=np.zeros(len(total)), where=total != 0)
    summary = pd.DataFrame({"uncertainty": total, "from_gaps": from_gaps, "share": share})
    cells = pd.DataFrame(values, frame.index, frame.columns)
    return GapInformation(cells, summary.set_axis(frame.index), resolved)


def _among(frame: pd.DataFrame, columns: Sequence[Any]) -> np.ndarray:
    columns = [columns] if isinstance(columns, str) else list(columns)
    if unknown := [name for name in columns if name not in frame.columns]:
        raise ValueError(f"X has no columns named {unknown}.")
    return frame.columns.isin(columns)


def _gain(draws: np.ndarray, loss: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The loss of acting on the mean of the draws, less that of acting on each."""
    if draws.shape[2] == 1:
        return mean_of(np.square(draws - mean_of(draws)))[:, 0]
    gain = loss(mean_of(draws)) - mean_of(loss(draws))
    return np.where(gain > 1e-12 * loss(mean_of(draws)), gain, 0)  # less is rounding


def _total_uncertainty(model: Any, frame: pd.DataFrame, now: np.ndarray) -> np.ndarray:
    if now.shape[1] > 1:
        return entropy(now)
    if hasattr(model, "predict_uncertainty"):
        return model.predict_uncertainty(frame)["total"].to_numpy()
    return np.full(len(frame), np.nan)
