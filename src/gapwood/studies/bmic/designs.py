"""Which months train and which are scored, their labels, and the baselines that need no model."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.datasets.prices import Prices
from gapwood.pipeline.seeds import derive_seed


class Split(NamedTuple):
    """`X` and `labels` cover every month, and `training` and `test` are positions among them."""

    X: pd.DataFrame
    labels: np.ndarray  # from 0, the cheapest; -1 where the price is unknown
    cuts: np.ndarray
    training: np.ndarray
    test: np.ndarray
    is_forecast: bool = False  # then every earlier month's price is known, a tested one's too

    @classmethod
    def of(
        cls,
        X: pd.DataFrame,
        price: pd.Series,
        training: np.ndarray,
        test: np.ndarray,
        n_labels: int,
    ) -> "Split":
        """The cuts are quantiles of the training months' prices. A price on a cut goes below it."""
        cuts = np.quantile(price.iloc[training], np.arange(1, n_labels) / n_labels)
        labels = np.where(price.isna(), -1, np.searchsorted(cuts, price))
        return cls(X, labels, cuts, training, test)

    @property
    def n_labels(self) -> int:
        return len(self.cuts) + 1


def random_splits(
    prices: Prices, n_labels: int, repeats: int, test_share: float, seed: int
) -> Iterator[Split]:
    """The paper's design: months at random, with the same month's other prices as predictors."""
    price, X = prices.frame[prices.target], prices.frame.drop(columns=prices.target)
    known = np.flatnonzero(price.notna())
    n_test = math.ceil(round(test_share * len(known), 9))
    for repeat in range(repeats):
        order = np.random.default_rng(derive_seed(seed, "split", repeat)).permutation(known)
        yield Split.of(X, price, np.sort(order[n_test:]), np.sort(order[:n_test]), n_labels)


def rolling_origins(
    prices: Prices, n_labels: int, origins: int, first_share: float, lags: int
) -> Iterator[Split]:
    """At each origin, all earlier months train, and each month until the next is forecast.

    The predictors are all prices, the target's too, of the `lags` months before.
    """
    price = prices.frame[prices.target]
    earlier = [prices.frame.shift(lag).add_suffix(f" (t-{lag})") for lag in range(1, lags + 1)]
    X = pd.concat(earlier, axis="columns")
    known = np.flatnonzero(price.notna())[1:]  # the first month has no past
    starts = np.linspace(first_share * len(known), len(known), origins + 1).round().astype(int)
    for start, stop in itertools.pairwise(np.unique(starts)):
        split = Split.of(X, price, known[:start], known[start:stop], n_labels)
        yield split._replace(is_forecast=True)


def label_shares(labels: np.ndarray, n_labels: int) -> np.ndarray:
    """With one more month of each label, so that none is impossible."""
    return (np.bincount(labels, minlength=n_labels) + 1) / (len(labels) + n_labels)


def majority(split: Split) -> np.ndarray:
    shares = label_shares(split.labels[split.training], split.n_labels)
    return np.tile(shares, (len(split.labels), 1))


def last_month(split: Split) -> np.ndarray:
    """The latest known label, with the chance that a label stays between two training months."""
    following = split.training[np.isin(split.training - 1, split.training)]
    stays = np.sum(split.labels[following] == split.labels[following - 1])
    # However rarely labels stay, this baseline says that they do.
    chance = max((stays + 1) / (len(following) + 2), 1.01 / split.n_labels)
    known = split.is_forecast | ~np.isin(np.arange(len(split.labels)), split.test)
    labels = pd.Series(split.labels).where(known & (split.labels >= 0))
    before = labels.ffill().shift().to_numpy()[:, None]
    same = np.where(before == np.arange(split.n_labels), chance, (1 - chance) / len(split.cuts))
    return np.where(np.isnan(before), majority(split), same)
