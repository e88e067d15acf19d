"""Every method's scores in one design on one series, and the tests between methods."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded
from gapwood.stats.means import holm
from gapwood.stats.results import Comparison, Estimate
from gapwood.studies.bmic import names
from gapwood.studies.bmic.inference import MonthsInOrder, RepeatedSplits, Sampling
from gapwood.studies.bmic.names import Method, pair

SCORES = ("accuracy", "log_loss", "brier")
AGAINST_NETWORK, AGAINST_PARTNER = "its network alone", "its partner alone"
AGAINST_VOTE, AGAINST_LAST_MONTH = "its soft vote", "last month"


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
