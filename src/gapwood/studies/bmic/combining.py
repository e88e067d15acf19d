"""From the members' stored predictions to every ensemble's, and to each month's scores."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Classes
from gapwood.core.target import Target
from gapwood.ensemble.weights import Stack, Vote, averaging_weights, equal_vote, stack
from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.tables import grouped
from gapwood.stats.scores import row_scores
from gapwood.studies.bmic import names
from gapwood.studies.bmic.names import FORECASTS, INNER, TEST, TRAINING, Method, pair

_PARTNER_SETS = {partner: [partner] for partner in names.PARTNERS} | {
    names.EVERY_PARTNER: list(names.PARTNERS)
}

Ensemble = tuple[list[str], Vote | Stack]
"""Members, the network first, and how they are combined."""


class Predicted(NamedTuple):
    """Each model's (months, labels) probabilities for the same months."""

    months: np.ndarray
    y: np.ndarray
    shares: dict[str, np.ndarray]

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Predicted":
        rows = rows.sort_values("month", kind="stable")
        shares, models = rows.filter(regex=r"^p\d+$").to_numpy(), rows["model"].to_numpy()
        first = rows[models == names.BMIC]
        by_model = {model: shares[models == model] for model in pd.unique(models)}
        return cls(first["month"].to_numpy(), first["y"].to_numpy(), by_model)

    def stacked(self, members: list[str]) -> np.ndarray:
        return np.array([self.shares[member] for member in members])


def combine(predictions: pd.DataFrame) -> Records:
    """`training` has each method's accuracy in a split, `test` each month's scores, and `weights`.

    A split's weights are learned on its inner predictions. An origin's are learned on the
    forecasts of earlier origins, whose months have passed by then; the first has equal weights.
    """
    records = Records()
    for keys, whole in grouped(predictions, "data", "design"):
        for number, rows in whole.groupby("split"):
            past = keys["design"] == FORECASTS
            held_out = whole[whole["split"] < number] if past else rows[rows["role"] == INNER]
            ensembles = dict(_weighted_ensembles(Predicted.of(held_out)))
            shares = [(*method, _network_share(rule)) for method, (_, rule) in ensembles.items()]
            table = pd.DataFrame(shares, columns=[*Method._fields, "network_weight"])
            records.add("weights", table, **keys, split=number)
            for role, own in rows[rows["role"].isin([TRAINING, TEST])].groupby("role"):
                scores = _month_scores(Predicted.of(own), ensembles)
                if role == TRAINING:
                    methods = scores.groupby(list(Method._fields), sort=False)
                    scores = methods["accuracy"].mean().reset_index()
                records.add(str(role), scores, **keys, split=number)
    return records


def _weighted_ensembles(held_out: Predicted) -> Iterator[tuple[Method, Ensemble]]:
    for network, (name, partners) in itertools.product(names.NETWORKS, _PARTNER_SETS.items()):
        members = [network, *partners]
        rules: dict[str, Vote | Stack] = dict.fromkeys(names.RULES, equal_vote(len(members)))
        if len(held_out.y):
            shares = held_out.stacked(members)
            truth = Target(Classes.of(range(shares.shape[2])), held_out.y)
            weights = averaging_weights(shares, truth)
            rules[names.AVERAGING] = Vote(weights, weights[None])
            # Early origins have few months behind them, so the labels' shares are smoothed.
            counts = np.bincount(held_out.y, minlength=shares.shape[2]) + 0.5
            rules[names.STACKING] = stack(shares, truth, baseline=counts / counts.sum(), n_draws=0)
        for rule, combination in rules.items():
            yield pair(network, name, rule), (members, combination)


def _network_share(rule: Vote | Stack) -> float:
    return rule.weights[0] / rule.weights.sum() if rule.weights.any() else np.nan


def _month_scores(predicted: Predicted, ensembles: dict[Method, Ensemble]) -> pd.DataFrame:
    methods = {Method(model): shares for model, shares in predicted.shares.items()}
    for method, (members, rule) in ensembles.items():
        own = predicted.stacked(members)
        methods[method] = rule.combine(Classes.of(range(own.shape[2])), own)
    shares = np.concatenate(list(methods.values())).clip(0, 1)
    y = np.tile(predicted.y, len(methods))
    scores = pd.DataFrame([method for method in methods for _ in predicted.y])
    scores["month"] = np.tile(predicted.months, len(methods))
    scores["accuracy"] = (shares.argmax(axis=1) == y).astype(float)
    for score in ("log_loss", "brier"):
        scores[score] = row_scores(y, shares, score, classes=range(shares.shape[1]))
    return scores
