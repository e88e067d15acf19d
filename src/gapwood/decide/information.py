"""The value of information: which missing cell is worth collecting, and predicting once it is.

A gap may itself be informative, and imputing it erases that. So each row's predictions under its
imputations are shifted, on the link scale, until they average to the row's prediction as it
stands. That holds its pattern of gaps fixed, and no value can then be negative.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapwood.core.outcomes import family_of
from gapwood.core.outcomes.classes import expected_gain
from gapwood.core.posterior import draws_last
from gapwood.decide.costs import Costs
from gapwood.missing.mice import MICE
from gapwood.parallel import progress_bar, row_blocks
from gapwood.settings import check_count, check_share
from gapwood.table.frames import as_frame
from gapwood.table.restore import fill_gaps

_SHARES = np.linspace(0, 1, 11)  # the grid of `_share_kept`
_BATCH_CELLS = 2**21  # of the completed rows that the model gets at once
_OVERSAMPLING = (
    3  # imputations are cheaper than predictions, so a cell's values are picked from more
)


@dataclass(frozen=True, eq=False)
class GapInformation:
    """What `gap_information` finds.

    Attributes
    ----------
    cells : DataFrame shaped like X
        By how much collecting that one cell is expected to lower the row's loss: its cost if costs
        were given, or else its log loss, squared error or deviance. NaN for an observed cell.
    rows : DataFrame
        Each row's `uncertainty` (entropy in nats, variance or expected deviance), the part of it
        that comes `from_gaps`, and that part's `share`.
    """

    cells: pd.DataFrame
    rows: pd.DataFrame
    _resolved: np.ndarray  # shaped like `cells`: the uncertainty that each would remove

    def work_list(self) -> pd.DataFrame:
        """List every gap, the most valuable first.

        Returns
        -------
        DataFrame
            The `row` label, its `position` from 0, `column`, `value` and `uncertainty_removed`.
        """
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
    """Estimate the fall in loss from collecting each missing cell.

    This is `gap_information(...).cells`. The values of one row's cells do not add up.

    Parameters
    ----------
    model : estimator
        Any fitted classifier or regressor that takes gaps.
    imputer : MICE
        Fitted to the training X, without the target.
    X : DataFrame or array-like of shape (rows, columns)
        The rows, with their gaps.
    costs : Costs or None, default=None
        For two classes, of which the second is the event. Values are then in these units, and a
        cell is worth something only if it could change the decision. By default they are in log
        loss for classes, squared error for a continuous target, and deviance for counts and costs.
    **settings
        `columns`, `n_draws` and `progress`, as for `gap_information`.

    Returns
    -------
    DataFrame shaped like X
        The expected fall in the row's loss if that cell alone were collected. NaN where the cell is
        observed.

    References
    ----------
    .. [1] Howard, R. A. (1966). Information value theory. IEEE Transactions on Systems Science and
       Cybernetics 2.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from gapwood import MICE, value_of_information
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    >>> y = X["a"] + np.random.default_rng(1).normal(size=200) > 0
    >>> model = DecisionTreeClassifier(max_depth=1).fit(X, y)
    >>> imputer = MICE(random_state=0).fit(X)
    >>> new = pd.DataFrame({"a": [np.nan, 2.0], "b": [0.0, np.nan]})
    >>> values = value_of_information(model, imputer, new)
    >>> print(values.loc[0, "a"] > 0, values.loc[1, "b"])
    True 0.0
    """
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
    """Estimate what the gaps cost, row by row and cell by cell.

    Parameters
    ----------
    model : estimator
        Any fitted classifier or regressor that takes gaps.
    imputer : MICE
        Fitted to the training X, without the target.
    X : DataFrame or array-like of shape (rows, columns)
        The rows, with their gaps.
    costs : Costs or None, default=None
        For two classes, of which the second is the event. Values are then in these units, and a
        cell is worth something only if it could change the decision. By default they are in log
        loss for classes, squared error for a continuous target, and deviance for counts and costs.
    columns : list or None, default=None
        Those that can be collected; by default all. Gaps in the others get NaN.
    n_draws : int, default=16
        At how many imputed values of each cell the model predicts.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one in a terminal.

    Returns
    -------
    GapInformation
        With the tables `cells` and `rows`, and the method `work_list`.

    References
    ----------
    .. [1] Howard, R. A. (1966). Information value theory. IEEE Transactions on Systems Science and
       Cybernetics 2.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from gapwood import MICE, gap_information
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    >>> y = X["a"] + np.random.default_rng(1).normal(size=200) > 0
    >>> model = DecisionTreeClassifier(max_depth=1).fit(X, y)
    >>> imputer = MICE(random_state=0).fit(X)
    >>> new = pd.DataFrame({"a": [np.nan, 2.0], "b": [0.0, np.nan]})
    >>> gap_information(model, imputer, new).work_list()[["row", "column"]]
       row column
    0    0      a
    1    1      b
    """
    n_draws, frame = check_count("n_draws", n_draws, 2, 1000), _as_read(model, imputer, X)
    gaps = frame.isna().to_numpy()
    asked = gaps if columns is None else gaps & _among(frame, columns)
    family = family_of(model)
    current = family.outputs(model, frame)
    if costs is not None and family.event is None:
        raise ValueError("costs apply to two classes only; leave them out for this model.")
    resolved, values = np.full((2, *gaps.shape), np.nan)
    from_gaps = np.zeros(len(frame))
    with progress_bar(int(gaps.sum()), "Valuing the gaps", progress) as bar:
        for completions, own, rows in _batches(model, imputer, frame, gaps, n_draws):
            i, j = np.nonzero(asked[rows])
            singly = family.recentred(completions.one_at_a_time(own[i], j), current[rows[i]])
            values[rows[i], j] = resolved[rows[i], j] = family.information_gain(singly)
            if costs is not None:
                values[rows[i], j] = expected_gain(
                    singly, lambda p: costs.least_loss(p[..., family.event])
                )
            several = np.flatnonzero(gaps[rows].sum(axis=1) > np.minimum(asked[rows].sum(1), 1))
            together = completions.together(own[several], gaps[rows[several]])
            together = family.recentred(together, current[rows[several]])
            from_gaps[rows[several]] = family.information_gain(together)
            bar.advance(int(gaps[rows].sum()))
    # All the gaps hold at least what one does, which two noisy estimates need not show.
    from_gaps = np.fmax(from_gaps, np.fmax.reduce(resolved, axis=1))
    total = np.maximum(family.doubt(model, frame), from_gaps)
    share = np.divide(from_gaps, total, out=np.zeros(len(total)), where=total != 0)
    summary = pd.DataFrame({"uncertainty": total, "from_gaps": from_gaps, "share": share})
    cells = pd.DataFrame(values, frame.index, frame.columns)
    return GapInformation(cells, summary.set_axis(frame.index), resolved)


def _as_read(model: Any, imputer: MICE, X: Any) -> pd.DataFrame:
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


def _among(frame: pd.DataFrame, columns: Sequence[Any]) -> np.ndarray:
    columns = [columns] if isinstance(columns, str) else list(columns)
    if unknown := [name for name in columns if name not in frame.columns]:
        raise ValueError(f"X has no columns named {unknown}.")
    return frame.columns.isin(columns)


def predict_collected(
    model: Any,
    imputer: MICE,
    X: Any,
    collected: Any,
    *,
    kept: float | None = None,
    n_draws: int = 48,
) -> np.ndarray:
    """Predict again once some missing cells have been collected.

    A gap may have told the model something. If that was only a hint at the hidden value, the value
    now replaces it. If it was about the case itself, it still holds, and a plain prediction would
    lose it.

    Parameters
    ----------
    model : estimator
        Any fitted classifier or regressor that takes gaps.
    imputer : MICE
        Fitted to the training X, without the target.
    X : DataFrame or array-like of shape (rows, columns)
        The rows, with their gaps.
    collected : DataFrame or array-like
        The rows of X, in their order, with values in some of the gaps.
    kept : float or None, default=None
        The share of the gaps' own effect that remains: 0 gives the plain prediction, and 1 keeps
        all of it. None judges it for each row by how far the collected values explain the effect.
    n_draws : int, default=48
        Imputations of each row's collected cells.

    Returns
    -------
    ndarray
        Probabilities of shape (rows, classes), or a regressor's predictions of shape (rows,).

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from gapwood import MICE, predict_collected
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    >>> y = X["a"] + np.random.default_rng(1).normal(size=200) > 0
    >>> model = DecisionTreeClassifier(max_depth=1).fit(X, y)
    >>> imputer = MICE(random_state=0).fit(X)
    >>> new = pd.DataFrame({"a": [np.nan, 2.0], "b": [0.0, np.nan]})
    >>> predict_collected(model, imputer, new, new.fillna({"a": 1.5})).shape
    (2, 2)
    """
    n_draws = check_count("n_draws", n_draws, 2, 1000)
    if kept is not None:
        check_share("kept", kept)
    before, after = _as_read(model, imputer, X), _as_read(model, imputer, collected)
    if len(after) != len(before) or not before.columns.isin(after.columns).all():
        raise ValueError("collected must have the rows of X, in their order, and its columns.")
    after = after[before.columns]
    obtained = before.isna().to_numpy() & after.notna().to_numpy()
    family = family_of(model)
    out = family.outputs(model, after)
    for completions, own, rows in _batches(model, imputer, before, obtained, n_draws):
        current, plain = family.outputs(model, before.iloc[rows]), out[rows]
        draws = completions.together(own, obtained[rows])
        effect = _mean(family.score_change(draws, family.recentred(draws, current)))
        effect *= _share_kept(draws, current, plain) if kept is None else kept
        out[rows] = family.from_scores(effect, plain)
    return family.shaped(out)


def _share_kept(draws: np.ndarray, current: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """(rows, 1): the posterior mean of the share of the effect that the values do not explain.

    If the hidden values explain a share, the plain prediction is centred that far from the
    completions' mean toward `current`. A priori they shift by about one standard deviation.
    """
    gap = current - _mean(draws)
    direction = gap / np.maximum(np.linalg.norm(gap, axis=1, keepdims=True), np.finfo(float).tiny)
    centred = ((draws - _mean(draws)) * direction).sum(axis=2, keepdims=True)
    spread = np.sqrt(_mean(np.square(centred)))
    size, seen = ((v * direction).sum(axis=1, keepdims=True) for v in (gap, plain - current + gap))
    spread = np.maximum(spread, 1e-6 * size + np.finfo(float).tiny)
    shifts = _SHARES * size / spread
    logs = shifts * (seen / spread - shifts)
    posterior = np.exp(logs - logs.max(axis=1, keepdims=True))
    return 1 - (posterior * _SHARES).sum(axis=1, keepdims=True) / posterior.sum(
        axis=1, keepdims=True
    )


class _Completions:
    """Both methods give (draws, cases, outputs). Cells that they do not name stay gaps."""

    def __init__(self, model: Any, imputer: MICE, frame: pd.DataFrame, n_draws: int) -> None:
        if not isinstance(imputer, MICE):
            raise TypeError(f"imputer must be a fitted gapwood.MICE, not {type(imputer).__name__}.")
        self._model, self._imputer, self._frame, self._n_draws = model, imputer, frame, n_draws
        imputed = imputer.draw_cells(frame, _OVERSAMPLING * n_draws)
        gaps, self._positions = frame.isna().to_numpy(), imputer.schema_.positions(frame)
        used = frame.columns.isin(getattr(model, "feature_names_in_", ()))
        used[self._positions] = False
        if (foreign := used & gaps.any(axis=0)).any():
            names = frame.columns[foreign].tolist()
            raise ValueError(f"The model uses columns that the imputer was not fitted to: {names}.")
        self._number = np.cumsum(gaps.T).reshape(gaps.shape[::-1]).T - 1  # of each gap
        self._values = np.full((gaps.sum(), _OVERSAMPLING * n_draws), np.nan)
        for column, drawn in imputed.items():
            j = self._positions[column]
            self._values[self._number[gaps[:, j], j]] = drawn.T
        self._family = family_of(model)

    def one_at_a_time(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Each named cell at evenly spaced quantiles of its imputations."""
        values = np.sort(self._values[self._number[rows, columns]])
        values = values[:, _OVERSAMPLING // 2 :: _OVERSAMPLING]
        is_new = np.ones(values.shape, bool)
        is_new[:, 1:] = values[:, 1:] > values[:, :-1]
        cases = np.nonzero(is_new)[0]
        imputed = np.full((self._frame.shape[1], len(cases)), np.nan)
        imputed[columns[cases], np.arange(len(cases))] = values[is_new]
        return self._predict(rows[cases], imputed)[is_new.cumsum().reshape(values.shape).T - 1]

    def together(self, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` cells of each of `rows`, imputed jointly."""
        values = self._values[self._number[rows], : self._n_draws]
        imputed = np.where(chosen[..., None], values, np.nan).transpose(1, 2, 0)
        predicted = self._predict(np.tile(rows, self._n_draws), imputed.reshape(len(imputed), -1))
        return predicted.reshape(self._n_draws, len(rows), self._family.n_outputs)

    def _predict(self, rows: np.ndarray, imputed: np.ndarray) -> np.ndarray:
        """`imputed` is (columns, rows), encoded, with NaN where a cell stays as it is."""
        if not len(rows):
            return np.empty((0, self._family.n_outputs))
        imputed, imputer = imputed[self._positions], self._imputer
        chosen = ~np.isnan(imputed)
        values = {int(j): imputed[j, chosen[j]] for j in np.flatnonzero(chosen.any(axis=1))}
        repeated = self._frame.iloc[rows].reset_index(drop=True)
        (completed,) = fill_gaps(repeated, imputer.schema_, imputer.levels_, chosen, [values])
        return self._family.outputs(self._model, completed)


def _batches(
    model: Any, imputer: MICE, frame: pd.DataFrame, gaps: np.ndarray, n_draws: int
) -> Iterator[tuple[_Completions, np.ndarray, np.ndarray]]:
    """The rows with any of `gaps`, in runs whose completed copies fit in a bounded table.

    Each run comes as its completions, its places among their rows, and its places in `frame`.
    """
    n_gaps = gaps.sum(axis=1)
    gappy, row_cells = np.flatnonzero(n_gaps), n_draws * frame.shape[1]
    for block in row_blocks(len(gappy), max(_BATCH_CELLS // row_cells, 1)):
        rows = gappy[block]
        completions = _Completions(model, imputer, frame.iloc[rows], n_draws)
        batch = n_gaps[rows].cumsum() * row_cells // _BATCH_CELLS
        for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(batch)) + 1):
            yield completions, own, rows[own]


def _mean(draws: np.ndarray) -> np.ndarray:
    return draws_last(draws).mean(axis=-1)
