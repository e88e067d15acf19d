"""A paper's theses, and the one rule that turns their evidence into held, failed or undecided.

A thesis is a direction that a paper claims. A study lists its theses from its own tables::

    def theses(tables):
        effects = [
            Effect(data, *pick(own, "difference"), stand_in=True)
            for data, own in tables["tests"].groupby("data", sort=False)
        ]
        yield Thesis(
            "Indicators of gaps beat a constant in their place.", where="Table 1",
            measure="Log loss, Ext minus Cont", claimed="below", margin=0.002, effects=effects,
        )

Its rule declares ``**table_files(STUDY, "theses")``, and its script calls
``write_table(effects_table(theses(tables)), job.output.theses)``. The report joins these files
into results/theses.csv, and draws each thesis's effects on one axis: so they share one unit, in
which zero is no effect, and a dozen of them is plenty.

The rule. An effect is *for* a direction if its 95% interval lies wholly on the claimed side of
zero. Otherwise it is *against* if the interval rules out a claimed effect as large as the margin.
It is for "similar" if the interval lies wholly within the margin of zero, and against if wholly
beyond it. Any other effect, or one without an interval, is *open*. A thesis *held* if more than
half of its effects are for it and none is against. It *failed* if at least half are against, and
fewer are for it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import pandas as pd

from gapwood.pipeline.tables import bounded

HELD, FAILED, UNDECIDED = "held", "failed", "undecided"
FOR, AGAINST, OPEN = "for", "against", "open"
_OF_THESIS = ["thesis", "verdict", "where", "measure", "claimed", "margin", "note"]
COLUMNS = [
    *_OF_THESIS,
    *("data", "cell", "stand_in", "effect", "effect_lower", "effect_upper", "reading"),
]
"""Of results/STUDY/theses.csv, which has a row for each effect."""


class Effect(NamedTuple):
    """An estimate with its 95% interval, on one data set or in one cell of a design."""

    data: str
    """The data's label. The picture leaves out a remark in brackets, and all after it."""
    estimate: float
    lower: float
    upper: float
    stand_in: bool = False
    """Whether other data replace those on which the paper made the claim."""
    cell: str = ""
    """The rival or the condition, in a few words, where one data set gives several effects."""


@dataclass(frozen=True)
class Thesis:
    thesis: str
    """One short, plain sentence."""
    _: KW_ONLY
    where: str
    """The paper's section or table."""
    measure: str
    """What an effect is, with its unit: the title of the picture's axis."""
    claimed: Literal["above", "below", "similar"]
    """Where the paper puts the effect, relative to zero."""
    effects: Sequence[Effect]
    margin: float = 0.0
    """The least effect that would matter, fixed before the results are seen."""
    note: str = ""
    """One sentence that a reader needs in order not to misread the verdict."""

    def __post_init__(self) -> None:
        if self.claimed not in ("above", "below", "similar"):
            raise ValueError(f"a thesis claims above, below or similar, not {self.claimed!r}")
        if self.margin < 0 or (self.claimed == "similar" and not self.margin):
            raise ValueError(f"{self.thesis!r} needs a positive margin")

    def reading(self, effect: Effect) -> str:
        lower, upper = effect.lower, effect.upper
        if pd.isna(lower) or pd.isna(upper):
            return OPEN
        if self.claimed == "similar":
            return locate(lower, upper, -self.margin, self.margin)
        if self.claimed == "below":
            lower, upper = -upper, -lower
        return FOR if lower > 0 else AGAINST if upper <= self.margin else OPEN

    @property
    def verdict(self) -> str:
        counts = Counter(map(self.reading, self.effects))
        if 2 * counts[FOR] > counts.total() and not counts[AGAINST]:
            return HELD
        if 2 * counts[AGAINST] >= counts.total() and counts[AGAINST] > counts[FOR]:
            return FAILED
        return UNDECIDED


def locate(lower: float, upper: float, least: float, most: float) -> str:
    """The equivalence test: for, if the interval is wholly in the range; against, if wholly out."""
    if least <= lower and upper <= most:
        return FOR
    return AGAINST if upper < least or lower > most else OPEN


def effects_table(theses: Iterable[Thesis]) -> pd.DataFrame:
    """A thesis that the configuration leaves without effects keeps one row, with no reading."""
    rows = []
    for thesis in theses:
        own = {name: getattr(thesis, name) for name in _OF_THESIS}
        rows += [
            own
            | effect._asdict()
            | bounded("effect", effect[1:4])
            | {"reading": thesis.reading(effect)}
            for effect in thesis.effects
        ] or [own | {"data": "Not run"}]
    return pd.DataFrame(rows, columns=COLUMNS)


def theses_table(effects: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """results/theses.csv, a row for each thesis, from each paper's `effects_table`."""
    rows = [
        (paper, thesis, own["verdict"].iloc[0], _evidence(own.dropna(subset="reading")))
        for paper, table in effects.items()
        for thesis, own in table.groupby("thesis", sort=False)
    ]
    return pd.DataFrame(rows, columns=["paper", "thesis", "verdict", "evidence"])


def _evidence(effects: pd.DataFrame) -> str:
    if effects.empty:
        return "The configuration leaves this experiment out."
    counts = Counter(effects["reading"])
    tally = ", ".join(f"{counts[word]} {word}" for word in (FOR, AGAINST, OPEN) if counts[word])
    n_stand_ins = effects["stand_in"].astype(bool).sum()
    share = "all" if n_stand_ins == len(effects) else n_stand_ins
    stand_ins = f"; {share} on stand-in data" if n_stand_ins else ""
    return f"{effects['measure'].iloc[0]}: {tally}{stand_ins}."
