"""Each method's scores in one design, with intervals and tests that allow for their dependence."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded
from gapwood.stats.counts import wilson_share
from gapwood.stats.means import holm, t_test
from gapwood.stats.results import Comparison, Estimate
from gapwood.studies.bmic import names
from gapwood.studies.bmic.names import Method, pair

_LEVEL = 0.95
_ROUNDING = 1e-12
SCORES = ("accuracy", "log_loss", "brier")
AGAINST_NETWORK, AGAINST_PARTNER = "its network alone", "its partner alone"
AGAINST_VOTE, AGAINST_LAST_MONTH = "its soft vote", "last month"


@dataclass(frozen=True)
class Sampling(ABC):
    """How a design's values, each a split's mean or a month's score, vary together."""

    n_months: int
    """The distinct months that are scored: no share can be surer than so many trials make it."""

    @abstractmethod
    def variance(self, values: np.ndarray) -> float:
        """Of the mean of `values`."""

    def mean(self, values: np.ndarray) -> Estimate:
        test = self._test(values)
        return Estimate(test.difference, max(test.lower, 0), test.upper)

    def share(self, values: np.ndarray) -> Estimate:
        """Wilson's interval, for as many independent trials as would give the same variance."""
        mean, variance = float(values.mean()), self.variance(values)
        trials = mean * (1 - mean) / variance if variance > _ROUNDING else math.inf
        trials = min(
            trials * (_quantile(math.inf) / _quantile(len(values) - 1)) ** 2, self.n_months
        )
        return wilson_share(mean, trials, _LEVEL)

    def difference(self, first: np.ndarray, second: np.ndarray) -> Comparison:
        return self._test(np.where(np.abs(first - second) < _ROUNDING, 0, first - second))

    def _test(self, values: np.ndarray) -> Comparison:
        return t_test(values.mean(), self.variance(values), _LEVEL, len(values) - 1)


@dataclass(frozen=True)
class RepeatedSplits(Sampling):
    """Nadeau and Bengio's correction: splits share months, so more of them cannot end all doubt."""

    test_ratio: float
    """Test months for each training month."""

    def variance(self, values: np.ndarray) -> float:
        return float(values.var(ddof=1)) * (1 / len(values) + self.test_ratio)


@dataclass(frozen=True)
class MonthsInOrder(Sampling):
    """Newey and West's variance, which makes a difference the Diebold-Mariano test."""

    def variance(self, values: np.ndarray) -> float:
        n_values, centred = len(values), values - values.mean()
        bandwidth = math.ceil(1.3 * math.sqrt(n_values))
        total = centred @ centred + 2 * sum(
            (1 - lag / bandwidth) * (centred[lag:] @ centred[:-lag]) for lag in range(1, bandwidth)
        )
        # Never below that of independent months: a short series can cancel by chance.
        return max(total, centred @ centred) / (n_values * (n_values - 1))


def _quantile(df: float) -> float:
    return t_test(0, 1, _LEVEL, df).upper


@dataclass(frozen=True)
class Scored:
    """For each method, (splits, scores) means, or for forecasts (months, scores) in order."""

    values: dict[Method, np.ndarray]
    sampling: Sampling

    @classmethod
    def of(cls, months: pd.DataFrame, cuts: pd.DataFrame) -> "Scored":
        sampling: Sampling = MonthsInOrder(months["month"].nunique())
        unit = "month"
        if months["design"].iloc[0] == names.SPLITS:
            ratio = cuts["test"].iloc[0] / cuts["training"].iloc[0]
            sampling, unit = RepeatedSplits(sampling.n_months, ratio), "split"
        means = months.groupby([*Method._fields, unit], sort=False)[list(SCORES)].mean()
        methods = means.groupby(level=[0, 1], sort=False)
        return cls({Method(*key): own.to_numpy() for key, own in methods}, sampling)

    def estimate(self, method: Method | None, score: str) -> Estimate:
        if method not in self.values:
            return Estimate(np.nan, np.nan, np.nan)
        values = self.values[method][:, SCORES.index(score)]
        return self.sampling.share(values) if score == "accuracy" else self.sampling.mean(values)

    def compare(self, first: Method, second: Method, score: str) -> Comparison:
        column = SCORES.index(score)
        return self.sampling.difference(*(self.values[m][:, column] for m in (first, second)))

    def scores(self) -> pd.DataFrame:
        rows: list[dict] = [method._asdict() for method in self.values]
        for row, method in zip(rows, self.values, strict=True):
            for score in SCORES:
                row |= bounded(score, self.estimate(method, score))
        return pd.DataFrame(rows)

    def tests(self) -> pd.DataFrame:
        """A family for Holm is one score, rule and kind of rival, for one of the two networks."""
        rows = []
        for family, method, against, rival in _contests():
            for score in SCORES:
                test = self.compare(method, rival, score)
                row = method._asdict() | {"against": against, "score": score, "family": family}
                rows.append(row | bounded("difference", test) | {"p": test.p_value})
        table = pd.DataFrame(rows)
        adjusted = table.groupby(["family", "rule", "against", "score"])["p"].transform(holm)
        return table.assign(p_holm=adjusted).drop(columns="family")


def _contests() -> Iterator[tuple[str, Method, str, Method]]:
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
