"""Amputation: gaps made on purpose, completely at random, at random, or not at random."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special

from gapwood.settings import check_choice, check_number, check_share
from gapwood.stats.inputs import check_same_rows
from gapwood.table.columns import Column
from gapwood.table.frames import as_frame, is_labelled
from gapwood.table.names import ColumnNames

MECHANISMS = ("mcar", "mar", "mnar")

LINKS = {"logistic": (special.expit, special.logit), "probit": (special.ndtr, special.ndtri)}

_LARGEST_EXACT_FLOAT = 2**53


def ampute(
    X: Any,
    mechanism: str = "mcar",
    rate: float = 0.25,
    per: str = "cell",
    columns: Any = None,
    link: str = "logistic",
    strength: float = 2.0,
    random_state: Any = None,
    *,
    drivers: Any = None,
    within_row: float = 0.5,
) -> Any:
    """Remove values from a copy of X, by a chosen mechanism of missingness.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, columns)
        The table. Gaps that it already has stay, and come on top of `rate`.
    mechanism : {"mcar", "mar", "mnar"}, default="mcar"
        The probability of a gap depends on nothing, on drivers that lose no value, or on the value
        that would be lost.
    rate : float, default=0.25
        From 0 to 1: the expected share of what `per` names.
    per : {"cell", "row"}, default="cell"
        `rate` is the share of the observed cells of `columns` that are removed, or of the rows that
        lose a cell, among those with an observed cell in `columns`.
    columns : list or None, default=None
        The columns that may lose values, by default all; positions for an array. Under MAR, drivers
        among them stay whole and the others lose more, so that `rate` is still met.
    link : {"logistic", "probit"}, default="logistic"
        The probability is link(intercept + strength * score), with the intercept solved for `rate`.
        A score is the standardised normal score of a value's rank.
    strength : float, default=2.0
        Above zero, high values bring gaps; below zero, low values do.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.
    drivers : list of names, ndarray, Series, DataFrame or None, default=None
        What MAR gaps depend on, such as the outcome; the scores of several are summed. By default
        each column follows one driver, drawn from the columns outside `columns`. Failing those, a
        quarter of `columns` (fewer above a rate of a half) is kept whole to drive the rest. With
        per="row", a single driver is drawn.
    within_row : float, default=0.5
        With per="row", a chosen row loses one random cell, and each other with this probability.

    Returns
    -------
    DataFrame or ndarray
        Like X. Integer and boolean columns get a dtype that can hold a gap.

    References
    ----------
    .. [1] Schouten, R. M., Lugtig, P. and Vink, G. (2018). Generating missing values for simulation
       purposes: a multivariate amputation procedure. Journal of Statistical Computation and
       Simulation 88(15).

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import ampute
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> gaps = np.isnan(ampute(X, "mnar", rate=0.3, random_state=0))
    >>> print(gaps.mean().round(1), X[gaps].mean() > X[~gaps].mean())
    0.3 True
    """
    check_choice("mechanism", mechanism, MECHANISMS)
    check_choice("per", per, ("cell", "row"))
    curve = _Link(check_choice("link", link, LINKS), check_number("strength", strength))
    rate, within_row = check_share("rate", rate), check_share("within_row", within_row)
    if drivers is not None and mechanism != "mar":
        raise ValueError(f"drivers apply only to mechanism='mar', not to {mechanism!r}.")
    frame = as_frame(X)
    # A stream of its own: data simulated from the same seed would otherwise decide its own gaps.
    rng = np.random.default_rng(np.random.default_rng(random_state).integers(2**63, size=2))
    counted = np.arange(frame.shape[1])
    if columns is not None:
        counted = _positions(frame, "columns", columns)
    observed = np.asfortranarray(frame.notna().to_numpy(dtype=bool))

    targets, scores = counted, [np.zeros(len(frame))]
    if mechanism == "mar" and rate > 0:
        if drivers is None:
            kept = _default_drivers(frame, counted, rate, per, rng)
            scores = [_column_scores(frame.iloc[:, j], rng) for j in kept]
        else:
            kept, scores = _given_drivers(X, frame, drivers, rng)
        targets = np.setdiff1d(counted, kept)
        rate = _raised_rate(rate, observed[:, counted], observed[:, targets], per)

    def own_scores() -> Iterator[np.ndarray]:
        return (_column_scores(frame.iloc[:, j], rng) for j in targets)

    def draw(scores: np.ndarray) -> np.ndarray:
        chances = curve.chances(scores, rate) if scores.any() else rate
        return rng.random(len(scores)) < chances

    gaps = np.zeros(frame.shape, dtype=bool, order="F")
    if per == "cell":
        followed = own_scores() if mechanism == "mnar" else cycle(scores)
        for j, score in zip(targets, followed, strict=False):
            gaps[observed[:, j], j] = draw(score[observed[:, j]])
    else:
        patterns = _patterns(observed[:, targets], within_row, rng)
        score = _pattern_scores(patterns, own_scores()) if mechanism == "mnar" else scores[0]
        able = patterns.any(axis=1)
        patterns[able] &= draw(score[able])[:, None]
        gaps[:, targets] = patterns
    if is_labelled(X):
        return _blank_frame(frame, gaps, targets)
    return _blank_array(frame.to_numpy(), gaps)


def _positions(frame: pd.DataFrame, setting: str, names: Any) -> np.ndarray:
    if not (found := ColumnNames(frame.columns).positions(setting, names)):
        raise ValueError(f"{setting} must name at least one column.")
    return np.unique(found)


def _default_drivers(
    frame: pd.DataFrame, counted: np.ndarray, rate: float, per: str, rng: np.random.Generator
) -> list[int]:
    others = np.setdiff1d(np.arange(frame.shape[1]), counted)
    wanted, spare = 1, 1
    if per == "cell":
        # Drivers take at most half of the cells that stay, to leave the rest room to vary.
        wanted, spare = len(counted), max(1, int(len(counted) * min(0.25, (1 - rate) / 2)))
    kept = _pick_drivers(frame, others, wanted, rng) or _pick_drivers(frame, counted, spare, rng)
    if not kept:
        raise ValueError("MAR needs a driver that varies, but X is constant. Pass drivers=.")
    return kept


def _given_drivers(
    X: Any, frame: pd.DataFrame, drivers: Any, rng: np.random.Generator
) -> tuple[list[int], list[np.ndarray]]:
    """The columns of X to keep whole, and the one score that every gap follows."""
    if isinstance(drivers, pd.Series | pd.DataFrame | np.ndarray):
        check_same_rows(X=X if isinstance(X, pd.DataFrame) else range(len(frame)), drivers=drivers)
        values = pd.DataFrame(drivers).reset_index(drop=True)
        # A column of X that is passed by value must stay observed, just as if it were named.
        kept = [j for _, cells in values.items() for j in _copies_of(cells, frame)]
    else:
        if isinstance(drivers, list) and len(set(drivers)) < len(drivers) == len(frame):
            raise ValueError("A list of drivers names columns; pass values as an array or Series.")
        kept = _positions(frame, "drivers", drivers).tolist()
        values = frame.iloc[:, kept]
    total = sum((_column_scores(cells, rng) for _, cells in values.items()), np.zeros(len(frame)))
    if not (score := _standardised(total)).any():
        raise ValueError("The drivers are constant or cancel out, so no gap can depend on them.")
    return kept, [score]


def _copies_of(cells: pd.Series, frame: pd.DataFrame) -> list[int]:
    def same(column: pd.Series) -> bool:
        # As objects, so that dtypes do not matter; the first rows rule out most columns cheaply.
        return all(
            column.iloc[:n].astype(object).array.equals(cells.iloc[:n].astype(object).array)
            for n in (100, None)
        )

    return [j for j, (_, column) in enumerate(frame.items()) if same(column)]


def _raised_rate(rate: float, counted: np.ndarray, removable: np.ndarray, per: str) -> float:
    """The rate among the removable cells, or rows, that gives `rate` among the counted ones."""
    if per == "row":
        counted, removable = counted.max(axis=1), removable.max(axis=1, initial=False)
    reach = removable.sum() / max(counted.sum(), 1)
    if rate >= reach and reach < 1:
        raise ValueError(
            f"MAR keeps its drivers whole, which leaves only {reach:.1%} of the {per}s to remove "
            f"from: too few for rate={rate:g}. Lower the rate, or pass drivers from outside "
            "the columns that lose values, such as the outcome."
        )
    return rate / reach


def _patterns(observed: np.ndarray, within_row: float, rng: np.random.Generator) -> np.ndarray:
    """The cells that each row loses if it is chosen: at least one, if it has any."""
    patterns = np.empty_like(observed)
    ahead = rng.integers(np.maximum(observed.sum(axis=1), 1))
    for j, seen in enumerate(observed.T):
        patterns[:, j] = seen & ((ahead == 0) | (rng.random(len(seen)) < within_row))
        ahead -= seen
    return patterns


def _pattern_scores(patterns: np.ndarray, scores: Iterator[np.ndarray]) -> np.ndarray:
    """How high the values are that each row would lose."""
    total = sum(score * lost for score, lost in zip(scores, patterns.T, strict=True))
    return _standardised(total / np.sqrt(np.maximum(patterns.sum(axis=1), 1)))


@dataclass(frozen=True)
class _Link:
    name: str
    strength: float

    def chances(self, scores: np.ndarray, rate: float) -> np.ndarray:
        """link(intercept + strength * score), with the intercept that makes them average `rate`."""
        if not 0 < rate < 1 or len(scores) == 0:
            return np.full(len(scores), rate)
        curve, inverse = LINKS[self.name]
        shifts = self.strength * scores
        low, high = inverse(rate) - shifts.max() - 1, inverse(rate) - shifts.min() + 1
        intercept = optimize.brentq(lambda a: curve(a + shifts).mean() - rate, low, high)
        return curve(intercept + shifts)


def _column_scores(cells: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Normal scores of the cells' ranks, with variance 1. Gaps and constant columns score 0.

    Ranks make units, outliers and infinities harmless. Three or more unordered categories have no
    rank of their own, so they are put in a random order.
    """
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        values = np.where(cells.isna(), np.nan, cells.cat.codes)
    else:
        column = Column.learn(cells.name, cells)
        values = column.encode(cells)
        if len(column.levels) > 2:
            places = np.append(rng.permutation(len(column.levels)), np.nan)
            values = places[np.nan_to_num(values, nan=-1).astype(np.intp)]
    seen = ~np.isnan(values)
    _, positions, ties = np.unique(values[seen], return_inverse=True, return_counts=True)
    scores = np.zeros(len(values))
    scores[seen] = _standardised(
        special.ndtri((np.cumsum(ties) - ties / 2) / seen.sum())[positions]
    )
    return scores


def _standardised(scores: np.ndarray) -> np.ndarray:
    """Mean 0 and variance 1, or all zeros if the scores differ only by rounding."""
    spread = scores.std() if len(scores) else 0.0
    return (scores - scores.mean()) / spread if spread > 1e-9 else np.zeros(len(scores))


def _pick_drivers(
    frame: pd.DataFrame, candidates: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    """Up to `count` random positions among `candidates` whose columns can drive gaps.

    Constant columns cannot. Nearly constant or nearly empty ones, and identifiers, would give gaps
    that look completely random, so they serve only if there is nothing better.
    """
    good, weak = [], []
    for j in rng.permutation(candidates).tolist():
        cells = frame.iloc[:, j]
        column = Column.learn(cells.name, cells)
        values = column.encode(cells)
        ties = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        if len(ties) < 2:
            continue
        if ties.sum() - ties.max() < len(cells) / 10 or len(column.levels) > ties.sum() / 2:
            weak.append(j)
        else:
            good.append(j)
        if len(good) == count:
            break
    return good or weak[:count]


def _blank_frame(frame: pd.DataFrame, gaps: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    """Every column of `targets` gets a dtype that can hold a gap, so dtypes do not hang on luck."""
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in frame.dtypes):
        return frame.mask(gaps)
    rows = np.arange(len(frame))
    columns = [cells for _, cells in frame.reset_index(drop=True).items()]
    for j in targets:
        cells = columns[j]
        if isinstance(cells.dtype, pd.SparseDtype):
            cells = cells.sparse.to_dense()
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biu":
            cells = cells.convert_dtypes()
        blanked = cells.array.take(np.where(gaps[:, j], -1, rows), allow_fill=True)
        columns[j] = pd.Series(blanked, dtype=blanked.dtype)
    return pd.concat(columns, axis=1).set_axis(frame.columns, axis=1).set_axis(frame.index).copy()


def _blank_array(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """NumPy has no nullable integers: they become floats, or objects if floats would round them."""
    kind = values.dtype.kind
    if kind in "biu" and max(-int(values.min()), int(values.max())) <= _LARGEST_EXACT_FLOAT:
        blanked = values.astype(np.float64)
    else:
        blanked = values.astype(values.dtype if kind in "fcmM" else object)
    blanked[gaps] = values.dtype.type("NaT") if kind in "mM" else np.nan
    return blanked
