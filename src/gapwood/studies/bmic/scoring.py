"""Each method's scores in one design, with intervals and tests that allow for their dependence."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from statsmodels.stats.sandwich_covariance import S_hac_simple

from gapwood.pipeline.tables import bounded
from gapwood.stats.counts import wilson_share
from gapwood.stats.means import holm, t_test
from gapwood.stats.results import Comparison, Estimate
from gapwood.studies.bmic import names
from gapwood.studies.bmic.names import Method, pair

PERCENT = 100
_LEVEL = 0.95
_ROUNDING = 1e-12
SCORES = ("accuracy", "log_loss", "brier")
AGAINST_NETWORK, AGAINST_PARTNER = "its network alone", "its partner alone"
AGAINST_VOTE, AGAINST_LAST_MONTH = "its soft vote", "last month"


@dataclass(frozen=True)
class Sampling:
    """How a design's values, each a split's mean or a month's score, vary together."""

    n_months: int
    """The distinct months that are scored: no share can be surer than so many trials make it."""
    variance: Callable[[np.ndarray], float]
    """Of the mean of the values."""

    @classmethod
    def of_splits(cls, n_training: int, n_test: int) -> Self:
        return cls(n_training + n_test, partial(nadeau_bengio, test_ratio=n_test / n_training))

    def mean(self, values: np.ndarray) -> Estimate:
        test = self._test(values)
        return Estimate(test.difference, max(test.lower, 0), test.upper)

    def share(self, values: np.ndarray) -> Estimate:
        """Wilson's interval, for as many independent trials as would give the same variance."""
        mean, variance = float(values.mean()), self.variance(values)
        trials = mean * (1 - mean) / variance if variance > _ROUNDING else math.inf
        trials *= (_quantile(math.inf) / _quantile(len(values) - 1)) ** 2
        return wilson_share(mean, min(trials, self.n_months), _LEVEL)

    def difference(self, first: np.ndarray, second: np.ndarray) -> Comparison:
        return self._test(np.where(np.abs(first - second) < _ROUNDING, 0, first - second))

    def _test(self, values: np.ndarray) -> Comparison:
        return t_test(values.mean(), self.variance(values), _LEVEL, len(values) - 1)


def middle_95(values: np.ndarray) -> tuple[float, float, float]:
    """Training accuracy estimates nothing, so its bounds hold the middle 95% of the splits."""
    return values.mean(), *np.quantile(values, [0.025, 0.975])


def nadeau_bengio(values: np.ndarray, test_ratio: float) -> float:
    """Splits share months, so more of them cannot end all doubt.

    `test_ratio` is the number of test months for each training month.
    """
    return float(values.var(ddof=1)) * (1 / len(values) + test_ratio)


def newey_west(values: np.ndarray) -> float:
    """For months in order. It makes a difference the Diebold-Mariano test."""
    n_values, centred = len(values), values - values.mean()
    bandwidth = math.ceil(1.3 * math.sqrt(n_values))
    total = S_hac_simple(centred, nlags=bandwidth - 1).item()
    # Never below that of independent months: a short series can cancel by chance.
    return max(total, centred @ centred) / (n_values * (n_values - 1))


def _quantile(df: float) -> float:
    return t_test(0, 1, _LEVEL, df).upper


class Scored:
    """One design's test months as each method's scores: a mean a split, or a value a month."""

    def __init__(self, months: pd.DataFrame, cuts: pd.DataFrame) -> None:
        variance: Callable = newey_west
        unit = "month"
        if months["design"].iloc[0] == names.SPLITS:
            ratio = cuts["test"].iloc[0] / cuts["training"].iloc[0]
            variance, unit = partial(nadeau_bengio, test_ratio=ratio), "split"
        self.sampling = Sampling(months["month"].nunique(), variance)
        means = months.groupby([*Method._fields, unit], sort=False)[list(SCORES)].mean()
        self.values = {score: by_method(means, score) for score in SCORES}

    def estimates(self, score: str) -> dict[Method, Estimate]:
        estimate = self.sampling.share if score == "accuracy" else self.sampling.mean
        return {method: estimate(values) for method, values in self.values[score].items()}

    def scores(self) -> pd.DataFrame:
        rows = {method: method._asdict() for method in self.values["accuracy"]}
        for score in SCORES:
            for method, estimate in self.estimates(score).items():
                rows[method] |= bounded(score, estimate)
        return pd.DataFrame(rows.values())

    def tests(self) -> pd.DataFrame:
        """A family for Holm is one score, rule and kind of rival, for one of the two networks."""
        rows = []
        for family, method, against, rival in _comparisons():
            for score, values in self.values.items():
                test = self.sampling.difference(values[method], values[rival])
                row = method._asdict() | {"against": against, "score": score, "family": family}
                rows.append(row | bounded("difference", test) | {"p": test.p_value})
        table = pd.DataFrame(rows)
        adjusted = table.groupby(["family", "rule", "against", "score"])["p"].transform(holm)
        return table.assign(p_holm=adjusted).drop(columns="family")


def by_method(scores: pd.DataFrame, score: str) -> dict[Method, np.ndarray]:
    groups = scores.groupby(list(Method._fields), sort=False)[score]
    return {Method(*key): own.to_numpy() for key, own in groups}


def _comparisons() -> Iterator[tuple[str, Method, str, Method]]:
    baseline = Method(names.LAST_MONTH)
    for member in names.MEMBERS:
        yield "", Method(member), AGAINST_LAST_MONTH, baseline
    for network in names.NETWORKS:
        for rule in names.RULES:
            for partner in (*names.PARTNERS, names.EVERY_PARTNER):
                method = pair(network, partner, rule)
                yield network, method, AGAINST_NETWORK, Method(network)
                if partner in names.PARTNERS:
                    yield network, method, AGAINST_PARTNER, Method(partner)
                if rule != names.VOTE:
                    yield network, method, AGAINST_VOTE, pair(network, partner, names.VOTE)
                yield network, method, AGAINST_LAST_MONTH, baseline
