"""The split rules that a tree may use, and their prior, under each treatment of gaps.

A *feature* is what a split picks first, uniformly: a column or, under Ext, also a column's
indicator. An ordered feature lists its rules, each of which sends the bins from `low` to `high`
left. An unordered feature lists one single-bin rule for each level; a split takes a set of them.
"""

from typing import NamedTuple

import numpy as np

from gapwood.table.binning import MISSING, ColumnBins

TREATMENTS = ("mia", "cont", "contcat", "ext")
THRESHOLD_PRIORS = ("quantile", "range")
CONTCAT_CUTS = 4
"""ContCat turns a column with gaps into quintiles."""

_MIA_SIDE_MASS = 0.4  # gaps left, gaps right; the remaining 0.2 splits on missingness itself
_CONT_MARGIN = 0.1  # Cont's constant lies this share of the range above the maximum

FEATURE = np.dtype(
    [("column", "i4"), ("first", "i4"), ("stop", "i4"), ("unordered", "?")], align=True
)
RULE = np.dtype(
    [
        ("lower", "f8"),  # the rule's stretch of its feature's cumulative prior
        ("upper", "f8"),
        ("first", "i4"),  # the run of rules that differ from it only in the threshold
        ("stop", "i4"),
        ("twin", "i4"),  # the same threshold with gaps sent the other way, or -1
        ("low", "u2"),
        ("high", "u2"),
    ],
    align=True,
)


class Candidates(NamedTuple):
    features: np.ndarray
    rules: np.ndarray


def list_candidates(
    columns: tuple[ColumnBins, ...], treatment: str, threshold_prior: str
) -> Candidates:
    """Columns that cannot split, being constant or empty, get no feature."""
    listed: list[tuple[int, bool, np.ndarray]] = []
    for index, bins in enumerate(columns):
        if bins.n_bins + bins.has_gaps < 2:
            continue
        if bins.level_bins is not None or (treatment == "contcat" and bins.has_gaps):
            unordered = bins.n_bins + bins.has_gaps > 2
            lows = np.arange(MISSING if bins.has_gaps else 1, bins.n_bins + 1)
            lows = lows if unordered else np.array([1])
            listed.append((index, unordered, _run(lows, lows, np.ones(len(lows)))))
        else:
            listed.append((index, False, _thresholds(bins, treatment, threshold_prior)))
        if treatment == "ext" and bins.has_gaps:
            listed.append((index, False, _run(1, bins.n_bins, np.ones(1))))

    features = np.zeros(len(listed), FEATURE)
    first = 0
    for feature, (index, unordered, rules) in enumerate(listed):
        features[feature] = (index, first, first + len(rules), unordered)
        _place(rules, first)
        first += len(rules)
    parts = [rules for _, _, rules in listed]
    return Candidates(features, np.concatenate([np.zeros(0, RULE), *parts], dtype=RULE))


def level_words(candidates: Candidates) -> int:
    """The 64-bit words that hold a set of bins of any unordered feature."""
    unordered = candidates.features[candidates.features["unordered"]]
    return int((unordered["stop"] - unordered["first"]).max(initial=0)) // 64 + 1


def log_rule_prior(candidates: Candidates, feature: np.ndarray, rule: np.ndarray) -> np.ndarray:
    """The log prior probability of each node's feature and rule; 0 where the feature is -1."""
    features, rules = candidates
    n_levels = np.maximum(features["stop"] - features["first"], 2)
    subset = -n_levels * np.log(2) - np.log1p(-(2.0 ** (1 - n_levels)))
    by_feature = np.where(features["unordered"], subset, 0) - np.log(max(len(features), 1))
    by_rule = np.log(rules["upper"] - rules["lower"])
    return np.append(by_feature, 0).take(feature) + np.append(by_rule, 0).take(rule)


def _thresholds(bins: ColumnBins, treatment: str, threshold_prior: str) -> np.ndarray:
    n_cuts = bins.n_bins - 1
    by_range = threshold_prior == "range"
    mass = _range_shares(bins) if by_range else np.full(n_cuts, 1 / max(n_cuts, 1))
    highs = np.arange(1, bins.n_bins + 1)
    if not bins.has_gaps:
        return _run(1, highs[:-1], mass)
    # The last threshold keeps every observed value on the left: a split on missingness.
    if treatment != "mia":
        return _run(1, highs, np.append(mass, _CONT_MARGIN if by_range else 1 / max(n_cuts, 1)))
    right = _run(1, highs, np.append(_MIA_SIDE_MASS * mass, 1 - 2 * _MIA_SIDE_MASS))
    left = _run(MISSING, highs[:-1], _MIA_SIDE_MASS * mass)
    left["first"] += len(right)
    left["stop"] += len(right)
    left["twin"] = np.arange(n_cuts)
    right["twin"][:n_cuts] = len(right) + np.arange(n_cuts)
    return np.concatenate([right, left], dtype=RULE)


def _range_shares(bins: ColumnBins) -> np.ndarray:
    """The share of the column's range for which each cut stands."""
    assert bins.cuts is not None
    assert bins.spacings is not None
    least, greatest = bins.span
    if len(bins.cuts) < 2 or least == greatest:
        return np.full(len(bins.cuts), 1 / max(len(bins.cuts), 1))
    cuts = (bins.cuts.clip(least, greatest) / 2 - least / 2) / (greatest / 2 - least / 2)
    reach = np.where(np.isfinite(bins.spacings), bins.spacings, 0) / 4 / (greatest / 2 - least / 2)
    # A cut stands for the space between its two neighbours, and half of the bin on either side.
    borders = (cuts[:-1] + reach[:-1] + cuts[1:] - reach[1:]) / 2
    widths = np.diff(np.concatenate([[0], borders, [1]]))
    widths = np.maximum(widths, 1e-12)  # a rule without mass could be entered but never left
    return widths / widths.sum()


def _run(low: int | np.ndarray, high: int | np.ndarray, mass: np.ndarray) -> np.ndarray:
    rules = np.zeros(len(mass), RULE)
    rules["low"], rules["high"], rules["upper"] = low, high, mass
    rules["stop"], rules["twin"] = len(mass), -1
    return rules


def _place(rules: np.ndarray, first: int) -> None:
    """Turn masses into a cumulative prior, and positions in the feature into global ones."""
    cumulative = rules["upper"].cumsum()
    rules["upper"] = cumulative / cumulative[-1]
    rules["lower"][1:] = rules["upper"][:-1]
    rules["first"] += first
    rules["stop"] += first
    rules["twin"][rules["twin"] >= 0] += first
