"""Beyond the range of a column in training, a plain trend continues, and doubt grows.

Trees stay level there, and are as sure as ever. So a fitted stack is tried along each column that
matters, to see how steeply it was still rising or falling at either end.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.table.schema import Schema

_COLUMNS, _ROWS, _POINTS = 8, 12, 5
_BEND = 2.0  # the ratio of the last two slopes, beyond which a trend is not plain
_DOUBT = 0.35  # of a slope, that it lasts: a 90% interval then allows for its halving
_FOLLOWED, _FARTHEST = 1.0, 10.0  # times the range: how far a trend continues, and doubt grows


class Trend(NamedTuple):
    """Of one column. Pairs are (lower end, upper end), and slopes are by the whole range."""

    column: int
    ends: np.ndarray  # as the schema encodes them
    slopes: np.ndarray  # outward, on the link; 0 where no trend is plain
    doubts: np.ndarray  # the slopes' standard deviations


class Beyond(NamedTuple):
    frame: pd.DataFrame  # with each cell from which a trend continues put back at its end
    moved: np.ndarray  # the rows of those cells
    shift: np.ndarray  # on the link
    variance: np.ndarray  # likewise


def learn_trends(
    schema: Schema,
    frame: pd.DataFrame,
    importances: np.ndarray,
    scores: Callable[[pd.DataFrame], np.ndarray],
    rng: np.random.Generator,
) -> tuple[Trend, ...]:
    """`scores` gives the stack's predictions on the link."""
    sample = frame.iloc[np.tile(rng.choice(len(frame), _ROWS), _POINTS)].reset_index(drop=True)
    grids: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    tried = []
    for j in np.argsort(-importances, kind="stable").tolist():
        if len(grids) == _COLUMNS:
            break
        if schema.columns[j].kind == "category" or frame.dtypes.iloc[j].kind not in "fiuMm":
            continue
        values, places = np.unique(schema.columns[j].encode(frame.iloc[:, j]), return_index=True)
        values, places = values[np.isfinite(values)], places[np.isfinite(values)]
        if len(values) < _POINTS:
            continue
        along = _along(values, values[[0, -1]])
        misses = np.abs(along - np.linspace(0, 1, _POINTS)[:, None])
        nearest = misses.round(9).argmin(axis=1)  # so that a column's unit breaks no tie
        grids[j] = values[[0, -1]], along[nearest]
        tried.append(sample.copy())
        tried[-1].isetitem(j, frame.iloc[np.repeat(places[nearest], _ROWS), j].array)
    if not grids:
        return ()
    try:
        found = scores(pd.concat(tried, ignore_index=True)).reshape(len(grids), _POINTS, _ROWS)
    except ValueError:  # a user's member may refuse cells that never go together
        return ()
    trends = []
    for (j, (ends, along)), own in zip(grids.items(), found, strict=True):
        along, distinct = np.unique(along, return_index=True)
        slopes = np.diff(own[distinct], axis=0) / np.diff(along)[:, None]
        trends.append(Trend(j, ends, *np.array([_outward(-slopes[::-1]), _outward(slopes)]).T))
    return tuple(trend for trend in trends if np.isfinite(trend.doubts).all())


def _outward(slopes: np.ndarray) -> tuple[float, float]:
    """The slope that continues, and its doubt, from (stretches, rows) slopes toward one end."""
    means, slope = slopes.mean(axis=1), 0.0
    is_steady = len(means) == _POINTS - 1 and ((means > 0).all() or (means < 0).all())
    if is_steady and 1 / _BEND < means[-1] / means[-2] < _BEND:
        slope = means[-2:].mean()
    return slope, np.hypot(
        np.hypot.reduce(slopes[-2:].ravel() - slope) / np.sqrt(slopes[-2:].size), _DOUBT * slope
    )


def beyond(
    trends: Sequence[Trend], schema: Schema, frame: pd.DataFrame, monotone: Collection[int] = ()
) -> Beyond:
    """An infinity follows no trend, unless its column is `monotone` and so must not fall back."""
    moved, (shift, variance) = np.zeros(len(frame), bool), np.zeros((2, len(frame)))
    for j, ends, slopes, doubts in trends:
        column = schema.columns[j]
        values = column.encode(frame.iloc[:, j])
        is_placed = ~np.isnan(values) if j in monotone else np.isfinite(values)
        along = np.where(is_placed, _along(values, ends), 0.5)
        end, distance = (along > 1).astype(int), np.abs(along - along.clip(0, 1))
        shift += slopes[end] * np.minimum(distance, _FOLLOWED)
        variance += np.square(doubts[end] * np.minimum(distance, _FARTHEST))
        if (continued := (distance > 0) & (slopes[end] != 0)).any():
            cells: Any = np.where(continued, ends[end], values)
            if column.kind != "number":
                cells = (pd.to_datetime if column.kind == "date" else pd.to_timedelta)(
                    cells, unit="s"
                )
            frame = frame.copy()
            frame.isetitem(j, cells.tz_localize("UTC") if column.zoned else cells)
            moved |= continued
    return Beyond(frame, moved, shift, variance)


def _along(values: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """0 at the lower end and 1 at the upper."""
    with np.errstate(over="ignore"):
        return (values / 2 - ends[0] / 2) / (ends[1] / 2 - ends[0] / 2)
