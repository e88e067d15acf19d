"""Our figure for each of paper 3's claims, taken from the finished tables."""

import numpy as np

from gapwood.studies.bmic import names
from gapwood.studies.bmic.scoring import AGAINST_NETWORK
from gapwood.studies.rows import pick, select
from gapwood.studies.scoreboard import Found, Measure, Tables

_NEAREST_FIRST = ("rice", "commodities", None, "simulation")  # None is a file of the user's


def measures(tables: Tables, sources: list[str | None]) -> dict[str, Measure]:
    """On the nearest stand-in for the paper's data. `sources` has each series' in turn."""
    nearest = min(sources, key=_NEAREST_FIRST.index)
    label = tables["table3"]["data"].unique()[sources.index(nearest)]
    own = {name: select(table, data=label) for name, table in tables.items()}
    # No series is the paper's own, so none has a name that printed.yaml could match.
    return {name: Measure("", label, *ours) for name, ours in _figures(own)}


def _figures(tables: Tables) -> Found:
    for part, table in ("training", tables["table2"]), ("test", tables["table3"]):
        for row in names.PAPER_ROWS:
            columns = "paper_variant", "our_default"
            yield (
                f"{part} {row.paper.model}",
                [pick(table, c, model=row.paper.model) for c in columns],
            )
    gains = select(tables["tests"], design=names.SPLITS, against=AGAINST_NETWORK, score="accuracy")
    for partner in names.PARTNERS:
        row = names.ensemble_row(partner)
        pairs = (method._asdict() for method in row[:2] if method)
        yield (
            f"gain {partner}",
            [tuple(100 * np.array(pick(gains, "difference", **m))) for m in pairs],
        )
