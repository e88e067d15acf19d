"""Gaps made on purpose: missing completely at random, at random, or not at random."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from gapwood.missing.ampute_blank import blank_array, blank_frame
from gapwood.missing.ampute_scores import LINKS, Link, column_scores, pick_drivers, standardised
from gapwood.settings import check_choice, check_number, check_share
from gapwood.stats.inputs import check_same_rows
from gapwood.table.frames import as_frame, is_labelled
from gapwood.table.names import ColumnNames

MECHANISMS = ("mcar", "mar", "mnar")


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
    """A copy of X, as an array or a DataFrame like X, with values removed.

    Parameters
    ----------
    mechanism : "mcar", "mar" or "mnar"
        The chance of a gap depends on nothing, on drivers that lose no value, or on the value
        that would be lost.
    rate : float from 0 to 1
        With per="cell", the expected share of the observed cells of `columns` that are removed.
        With per="row", the expected share of rows that lose a cell, among those with an observed
        cell in `columns`. Gaps that X already has stay, and come on top.
    columns : names, default all
        The columns that may lose values; positions for an array. Under MAR, drivers among them
        stay whole and the others lose more, so that `rate` is still met.
    link : "logistic" or "probit"
        The chance is link(intercept + strength * score), with the intercept solved for `rate`.
        A score is the standardised normal score of a value's rank.
    strength : float
        Above zero, high values bring gaps; below zero, low values do.
    drivers : names of columns, or an array, Series or DataFrame with a row for each of X's
        What MAR gaps depend on, such as the outcome; the scores of several are summed. By default
        each column follows one driver, drawn from the columns outside `columns`. Failing those,
        a quarter of `columns` (fewer above a rate of a half) is kept whole to drive the rest.
        With per="row", a single driver is drawn.
    within_row : float from 0 to 1
        With per="row", a chosen row loses one random cell, and each other with this chance.
    """
    check_choice("mechanism", mechanism, MECHANISMS)
    check_choice("per", per, ("cell", "row"))
    curve = Link(check_choice("link", link, LINKS), check_number("strength", strength))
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
            scores = [column_scores(frame.iloc[:, j], rng) for j in kept]
        else:
            kept, scores = _given_drivers(X, frame, drivers, rng)
        targets = np.setdiff1d(counted, kept)
        rate = _raised_rate(rate, observed[:, counted], observed[:, targets], per)

    def own_scores() -> Iterator[np.ndarray]:
        return (column_scores(frame.iloc[:, j], rng) for j in targets)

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
        return blank_frame(frame, gaps, targets)
    return blank_array(frame.to_numpy(), gaps)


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
    kept = pick_drivers(frame, others, wanted, rng) or pick_drivers(frame, counted, spare, rng)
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
    total = sum((column_scores(cells, rng) for _, cells in values.items()), np.zeros(len(frame)))
    if not (score := standardised(total)).any():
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
    return standardised(total / np.sqrt(np.maximum(patterns.sum(axis=1), 1)))
