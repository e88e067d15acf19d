"""The exact posterior over all trees of a tiny table, worked out from the raw cells.

Nothing here uses the sampler's bins, rules or tables, so it can judge them.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.bdt.classifier import BayesianTreeClassifier
from gapwood.trees.flat import LEAF, bins_sent_left

_GAP = np.nan
Rows = frozenset[int]
Rule = tuple[str, Rows]
"""A column, and the side of the whole table's split that holds row 0."""
Tree = tuple[()] | tuple[Rule, "Tree", "Tree"]


class TinyTable(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    min_leaf: int


def tiny_tables() -> dict[str, TinyTable]:
    return {
        "numbers": TinyTable(
            pd.DataFrame(
                {"a": [1, 2, 2, 3, 5, 5, 9, 9, 20, 20], "b": [0, 1, 0, 1, 1, 0, 1, 0, 0, 1]}
            ),
            np.array([0, 0, 1, 0, 1, 1, 1, 0, 0, 1]),
            min_leaf=2,
        ),
        "gaps": TinyTable(
            pd.DataFrame(
                {"a": [1, 2, 2, 4, _GAP, _GAP, _GAP, 7, 7], "b": [0, 1, 0, 1, 1, 0, 1, 0, 2]}
            ),
            np.array([0, 0, 1, 1, 0, 0, 1, 1, 1]),
            min_leaf=2,
        ),
        "mixed": TinyTable(
            pd.DataFrame(
                {
                    "a": [1, 1, 2, _GAP, 2, 3, 3, _GAP, 1, 3, 2, 3],
                    "kind": ["p", "q", "p", "r", None, "q", "r", "p", None, "r", "q", "p"],
                }
            ),
            np.array([0, 1, 0, 2, 2, 1, 2, 0, 1, 2, 1, 1]),
            min_leaf=3,
        ),
        "deep": TinyTable(
            pd.DataFrame({"a": [1, 2, 3, 4, 5, 6]}), np.array([0, 1, 0, 1, 1, 0]), min_leaf=1
        ),
    }


def exact_posterior(
    X: pd.DataFrame,
    y: np.ndarray,
    *,
    min_leaf: int,
    gamma: float,
    alpha: float = 1.0,
    missing: str = "mia",
    threshold_prior: str = "quantile",
    likelihood: bool = True,
) -> dict[Tree, float]:
    prior = _rule_prior(X, missing, threshold_prior)
    classes = np.unique(y)

    def evidence(rows: Rows) -> float:
        counts = Counter(y[row] for row in rows)
        total = alpha * len(classes)
        log_value = math.lgamma(total) - math.lgamma(total + len(rows))
        log_value += sum(math.lgamma(alpha + n) - math.lgamma(alpha) for n in counts.values())
        return math.exp(log_value) if likelihood else 1.0

    @cache
    def trees_of(rows: Rows) -> list[tuple[Tree, int, float]]:
        found: list[tuple[Tree, int, float]] = [((), 0, evidence(rows))]
        for rule, mass in prior.items():
            inside, outside = rows & rule[1], rows - rule[1]
            if min(len(inside), len(outside)) >= min_leaf:
                for (a, m, u), (b, n, v) in itertools.product(trees_of(inside), trees_of(outside)):
                    found.append(((rule, a, b), m + n + 1, mass * u * v))
        return found

    weights = {
        tree: weight * math.exp(-gamma * n) / (math.comb(2 * n, n) // (n + 1))
        for tree, n, weight in trees_of(frozenset(range(len(X))))
    }
    total = sum(weights.values())
    return {tree: weight / total for tree, weight in weights.items()}


def drawn_frequencies(model: BayesianTreeClassifier, X: pd.DataFrame) -> dict[Tree, float]:
    """How often a model that was fitted to X drew each tree."""
    trees, binned = model.posterior_.trees, model.binning_.transform(X)

    def read(root: int, node: int) -> Tree:
        if (column := trees.column[node]) == LEAF:
            return ()
        goes_left = bins_sent_left(trees, node, model.binning_.columns[column].n_bins)
        left = goes_left[binned[column]]
        children = [read(root, root + int(trees.left[node]) + side) for side in (0, 1)]
        first, second = children if left[0] else children[::-1]
        return (_rule(X.columns[column], left), first, second)

    # Reading a million trees in Python would be slow, so equal ones are first found by a hash.
    levels = np.append(trees.level_sets[:, 0], np.uint64(0))[trees.level_set]
    position = np.arange(len(trees.column)) - np.repeat(trees.starts[:-1], np.diff(trees.starts))
    fields = [position, trees.column, trees.low, trees.high, levels]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(fields))), index=False)
    kind, _ = pd.factorize(np.add.reduceat(hashes.to_numpy(), trees.starts[:-1]))
    drawn = np.bincount(kind[model.posterior_.tree_of_draw.ravel()])
    frequencies: dict[Tree, float] = {}
    for example, count in zip(np.unique(kind, return_index=True)[1], drawn, strict=True):
        tree = read(trees.starts[example], trees.starts[example])
        frequencies[tree] = frequencies.get(tree, 0) + count / drawn.sum()
    return frequencies


def total_variation(first: dict[Tree, float], second: dict[Tree, float]) -> float:
    return math.fsum(abs(first.get(t, 0) - second.get(t, 0)) for t in first.keys() | second) / 2


def mean_splits(distribution: dict[Tree, float]) -> float:
    def size(tree: Tree) -> int:
        return 1 + size(tree[1]) + size(tree[2]) if tree else 0

    return sum(size(tree) * share for tree, share in distribution.items())


def _rule(name: str, left: np.ndarray) -> Rule:
    return name, frozenset(np.flatnonzero(left == left[0]).tolist())


def _rule_prior(X: pd.DataFrame, missing: str, threshold_prior: str) -> dict[Rule, float]:
    features = [(name, list(_splits(X[name], missing, threshold_prior))) for name in X]
    if missing == "ext":
        features += [(name, [(X[name].isna().to_numpy(), 1.0)]) for name in X if X[name].hasnans]
    prior: dict[Rule, float] = {}
    for name, splits in features:
        total = sum(mass for _, mass in splits)
        for left, mass in splits:
            rule = _rule(name, left)
            prior[rule] = prior.get(rule, 0) + mass / total / len(features)
    return prior


def _splits(
    cells: pd.Series, missing: str, threshold_prior: str
) -> Iterator[tuple[np.ndarray, float]]:
    """Each way to split one column, as the rows that go left and a prior weight."""
    gaps = cells.isna().to_numpy()
    if not pd.api.types.is_numeric_dtype(cells) or (missing == "contcat" and gaps.any()):
        codes, levels = pd.factorize(cells, use_na_sentinel=False)
        for size in range(1, len(levels)):
            for chosen in itertools.combinations(range(len(levels)), size):
                yield np.isin(codes, chosen), 1.0
        return
    values = np.unique(cells.dropna())
    widths = np.diff(values) if threshold_prior == "range" else np.ones(len(values) - 1)
    both_ways = missing == "mia" and gaps.any()
    for value, share in zip(values[:-1], widths / widths.sum(), strict=True):
        left = (cells <= value).to_numpy()
        yield left, share * (0.4 if both_ways else 1)
        if both_ways:
            yield left | gaps, share * 0.4
    if gaps.any():
        yield gaps, 0.2 if both_ways else 0.1 if threshold_prior == "range" else 1 / len(widths)
