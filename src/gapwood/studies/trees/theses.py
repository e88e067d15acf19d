"""What paper 1 claims most, with our evidence on each data set. Only its own sampler is judged."""

from collections.abc import Iterator, Mapping

import pandas as pd

from gapwood.pipeline.tables import pick, select
from gapwood.studies.scoreboard import Tables
from gapwood.studies.theses import Effect, Thesis
from gapwood.studies.trees.names import TUNED_PAPER

Played = Mapping[str, tuple[str, str]]
"""For each role in trees.data, the name and the label of its data set."""

_PUBLIC = ("xor", "heart", "credit")


def theses(tables: Tables, played: Played) -> Iterator[Thesis]:
    def effects(table: pd.DataFrame, name: str, *roles: str) -> list[Effect]:
        found = []
        for role in filter(played.__contains__, roles):
            dataset, label = played[role]
            if len(own := select(table, data=label)):
                found.append(
                    Effect(label, *pick(own, name), dataset != role or role not in _PUBLIC)
                )
        return found

    xor = select(tables["xor"], method="paper")
    lead = [share - 0.5 for share in pick(xor, "mean_three_split_share")]
    yield Thesis(
        "The sampler finds the true tree of XOR.",
        where="3.1",
        measure="Share of drawn trees with the true three splits, minus one half",
        claimed="above",
        effects=[Effect(xor["data"].iloc[0], lead[0], lead[1], lead[2])],
        note=f"Held-out accuracy is {pick(xor, 'accuracy')[0]:.1%}, where the paper prints 100%.",
    )
    swept = select(tables["sweeping"], sweeping="as printed")
    yield Thesis(
        "Sweeping shortens the trees.",
        where="2.4",
        measure="Splits with sweeping minus without, in %",
        claimed="below",
        margin=5,
        effects=effects(swept, "percent_more_splits", "xor", "liquidity", "firms"),
        note="Sweeping has no reverse move, so its trees are not draws from the posterior.",
    )
    against_cont = select(tables["repeated"], rival="Cont", score="brier")
    yield Thesis(
        "Indicators of gaps beat a constant in their place.",
        where="Table 1",
        measure="Brier score, indicators (Ext) minus a constant (Cont)",
        claimed="below",
        margin=0.001,
        effects=effects(against_cont, "difference", "liquidity", "firms"),
        note="A constant above the maximum already lets a tree split the gaps off. The margin is "
        "the printed gain.",
    )
    injected = select(tables["controlled_means"], method=TUNED_PAPER)
    yield Thesis(
        "With injected gaps, the trees are as accurate as a random forest.",
        where="3.4",
        measure="Accuracy, trees minus forest, over all conditions",
        claimed="similar",
        margin=0.01,
        effects=effects(select(injected, score="accuracy"), "difference", "heart", "credit"),
        note="Both are tuned on the same rows, with as many trials.",
    )
    yield Thesis(
        "With injected gaps, the trees are surer than a random forest.",
        where="3.4",
        measure="Entropy in nats, trees minus forest, over all conditions",
        claimed="below",
        margin=0.01,
        effects=effects(select(injected, score="entropy"), "difference", "heart", "credit"),
        note="Surer is not better: an overconfident model has the lower entropy.",
    )
