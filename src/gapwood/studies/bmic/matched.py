"""The paper's votes with matched inputs: every model sees the same three states of each price.

Otherwise a partner that sees exact prices beats the network through its inputs alone. The paper
names no target, so each price takes that role in turn.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gapwood.datasets.prices import Prices
from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.seeds import derive_seed
from gapwood.pipeline.tables import bounded, grouped, select
from gapwood.studies.bmic import names
from gapwood.studies.bmic.designs import Split, random_splits
from gapwood.studies.bmic.fitting import Recipe, fit_members
from gapwood.studies.bmic.names import BMIC, TEST, TRAINING, VOTE, pair
from gapwood.studies.bmic.scoring import PERCENT, Sampling, middle_95

SAME_STATES, EXACT_PRICES, EVERY_TARGET = "the same states", "exact prices", "mean over the targets"


def _votes(*partners: str) -> list[str]:
    return [pair(BMIC, partner, VOTE).model for partner in partners]


_BEST = (names.SVM, names.FOREST, names.MLP, names.XGBOOST)
CONTRASTS = {
    "best four over BMIC": (_votes(*_BEST), [BMIC]),
    "best four over partner": (_votes(*_BEST), list(_BEST)),
    "nets over BMIC": (_votes(*names.NETS), [BMIC]),
    "worst three over BMIC": (_votes(names.KNN, names.NAIVE_BAYES, names.TREE), [BMIC]),
}
"""The votes as the paper's section 4 groups them, and what each group is set against."""


def matched_predictions(split: Split, recipe: Recipe, seed: int) -> dict[str, np.ndarray]:
    """The (months, labels) probabilities of BMIC, each partner and each soft vote."""
    cuts = split.X.iloc[split.training].quantile(np.arange(1, names.N_STATES) / names.N_STATES)
    states: Any = sum(split.X.gt(cut).astype(float) for _, cut in cuts.iterrows())
    split = split._replace(X=states.where(split.X.notna()))
    members, _ = fit_members(split, split.training, np.arange(len(split.X)), recipe, seed)
    votes = [(members[BMIC] + members[partner]) / 2 for partner in names.PARTNERS]
    alone = {name: members[name] for name in (BMIC, *names.PARTNERS)}
    return alone | dict(zip(_votes(*names.PARTNERS), votes, strict=True))


def run_matched(
    prices: Prices,
    n_labels: int,
    test_share: float,
    repeats: int,
    targets: int,
    models: Mapping[str, Any],
    seed: int,
) -> pd.DataFrame:
    """Each model's accuracy in each split. All targets share a split's months."""
    frame = prices.frame.dropna(subset=prices.target)
    others = [name for name in frame.dropna(axis="columns") if frame[name].nunique() >= n_labels]
    edges = () if prices.simulated else prices.edges  # no partner is told the true graph
    records = Records()
    for target in list(dict.fromkeys([prices.target, *others]))[:targets]:
        own, recipe = Prices(frame, target, prices.title), Recipe(target, edges, models)
        for number, split in enumerate(random_splits(own, n_labels, repeats, test_share, seed)):
            predicted = matched_predictions(split, recipe, derive_seed(seed, target, number))
            right = pd.DataFrame(
                {m: p.argmax(axis=1) == split.labels for m, p in predicted.items()}
            )
            keys = {"data": prices.label, "target": target, "split": number}
            for role, months in (TRAINING, split.training), (TEST, split.test):
                shares = right.iloc[months].mean().rename_axis("model").reset_index(name="accuracy")
                records.add("accuracies", shares, **keys, role=role, months=len(months))
    return records["accuracies"]


def matched_tables(accuracies: pd.DataFrame, exact: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`exact` has each model's test accuracy in each split where partners saw exact prices."""
    tables = Records()
    for keys, own in grouped(accuracies, "data"):
        training, test = select(own, role=TRAINING), select(own, role=TEST)
        sampling = Sampling.of_splits(training["months"].iloc[0], test["months"].iloc[0])
        first = own["target"].iloc[0]
        scores = _scores(select(training, target=first), select(test, target=first), sampling)
        tables.add("matched", pd.DataFrame(scores), **keys)
        parts = [
            (SAME_STATES, EVERY_TARGET, test),
            *((SAME_STATES, *part) for part in test.groupby("target", sort=False)),
            (EXACT_PRICES, first, select(exact, **keys)),
        ]
        for inputs, target, rows in parts:
            gains = pd.DataFrame(_gains(_by_split(rows), sampling))
            tables.add("contrasts", gains, **keys, partners_see=inputs, target=target)
    return tables.tables()


def _by_split(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.pivot_table("accuracy", "split", "model")


def _gain(sampling: Sampling, first: pd.Series, second: pd.Series) -> dict[str, float]:
    test = sampling.difference(first.to_numpy(), second.to_numpy())
    return bounded("gain", (PERCENT * np.array(test[:3])).round(9))


def _scores(training: pd.DataFrame, test: pd.DataFrame, sampling: Sampling) -> Iterator[dict]:
    training, test = _by_split(training), _by_split(test)
    for model in (row.paper.model for row in names.PAPER_ROWS):
        yield (
            {"model": model}
            | bounded(TRAINING, middle_95(PERCENT * training[model].to_numpy()))
            | bounded(TEST, PERCENT * np.array(sampling.share(test[model].to_numpy())))
            | (_gain(sampling, test[model], test[BMIC]) if model != BMIC else {})
        )


def _gains(test: pd.DataFrame, sampling: Sampling) -> Iterator[dict]:
    for contrast, groups in CONTRASTS.items():
        yield {"contrast": contrast} | _gain(sampling, *(test[g].mean(axis=1) for g in groups))
