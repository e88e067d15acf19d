"""Paper 3's tables, from the members' stored predictions."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gapwood.datasets.prices import Prices
from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.tables import bounded, grouped, select
from gapwood.stats.counts import share
from gapwood.studies.bmic import names
from gapwood.studies.bmic.combining import combine
from gapwood.studies.bmic.matched import matched_tables
from gapwood.studies.bmic.names import FORECASTS, TEST, TRAINING, Method, pair
from gapwood.studies.bmic.scoring import PERCENT, Scored, by_method, middle_95

_COLUMNS = ("paper_variant", "our_default", "partner_alone")


def series_tables(
    predictions: pd.DataFrame, cuts: pd.DataFrame, edges: pd.DataFrame, matched: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Each series in turn, so that one more series changes no other's figures."""
    combined, tables = combine(predictions), Records()
    for keys, months in grouped(combined[TEST], "data", "design"):
        own_cuts, data = select(cuts, **keys), keys["data"]
        scored = Scored(months, own_cuts)
        tables.add("designs", _design(own_cuts, scored), **keys)
        tables.add("scores", scored.scores(), **keys)
        tables.add("tests", scored.tests(), **keys)
        losses = scored.estimates("log_loss")
        tables.add("weights", _rules(losses, select(combined["weights"], **keys)), **keys)
        tables.add("log_loss", _paper_table(losses), **keys)
        accuracies = _paper_table(scored.estimates("accuracy"), PERCENT)
        if keys["design"] == FORECASTS:
            tables.add("forecasts", accuracies, data=data)
            continue
        training = select(combined[TRAINING], **keys)
        percents = by_method(training.assign(percent=PERCENT * training["accuracy"]), "percent")
        spreads = {method: middle_95(values) for method, values in percents.items()}
        first = by_method(select(months, split=0), "accuracy")
        shares = {method: share(right) for method, right in first.items()}
        tables.add("table1", _graph(select(edges, **keys), months["split"].nunique()), data=data)
        tables.add("table2", _paper_table(spreads), data=data)
        tables.add("table3", accuracies, data=data)
        tables.add("one_split", _paper_table(shares, PERCENT), data=data)
    exact = select(combined[TEST], design=names.SPLITS)
    exact = exact[exact["rule"].isin([names.ALONE, names.VOTE])]
    return tables.tables() | matched_tables(matched, exact)


def beside_printed(
    tables: Mapping[str, pd.DataFrame], printed: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """Figure 3's panels: Tables 2 and 3, with the matched votes and the quoted accuracies."""
    panels = {}
    for role, name in (TRAINING, "table2"), (TEST, "table3"):
        matched = tables["matched"].filter(regex=f"^(data|model|{role})")
        matched.columns = matched.columns.str.replace(role, "same_states")
        table = tables[name][tables[name]["model"] != names.MAJORITY].merge(matched, how="left")
        quoted = [float(printed.get(f"{role} {model}", "nan")) for model in table["model"]]
        panels[role] = table.assign(printed=quoted)
    return panels


def targets(
    series: list[Prices], cuts: pd.DataFrame
) -> list[tuple[str, pd.Series, np.ndarray, int]]:
    """What `plot_prices` draws."""
    drawn = []
    for prices in series:
        first = select(cuts, data=prices.label, design=names.SPLITS, split=0)["cut"].to_numpy()
        origins = select(cuts, data=prices.label, design=FORECASTS).drop_duplicates("split")
        drawn.append((prices.label, prices.frame[prices.target], first, origins["test"].sum()))
    return drawn


def _paper_table(figures: Mapping[Any, Sequence[float]], scale: float = 1) -> pd.DataFrame:
    """The paper's 13 rows and our further ones, from each method's value and bounds."""
    rows = []
    for row in names.ROWS:
        cells: dict = {"model": row.paper.model}
        for column, method in zip(_COLUMNS, row, strict=True):
            cells |= bounded(column, scale * np.array(figures.get(method, (np.nan,) * 3)))
        rows.append(cells)
    return pd.DataFrame(rows).dropna(subset=_COLUMNS[0])


def _design(cuts: pd.DataFrame, scored: Scored) -> pd.DataFrame:
    first = select(cuts, split=0)
    row = {
        "fits": cuts["split"].nunique(),
        "first_training_months": first["training"].iloc[0],
        "first_test_months": first["test"].iloc[0],
        "months_scored": scored.sampling.n_months,
        "first_cuts": " and ".join(f"{cut:.4g}" for cut in first["cut"]),
    }
    return pd.DataFrame([row])


def _rules(losses: Mapping[Method, Sequence[float]], weights: pd.DataFrame) -> pd.DataFrame:
    shares = weights.groupby(list(Method._fields))["network_weight"].mean()
    rows = []
    for network, partner in product(names.NETWORKS, (*names.PARTNERS, names.EVERY_PARTNER)):
        vote, averaging, stacking = methods = [pair(network, partner, r) for r in names.RULES]
        row: dict = {"model": vote.model}
        for method in methods:
            row |= bounded(method.rule.replace(" ", "_"), losses[method])
        row |= {"averaging_weight": shares[averaging], "stacking_weight": shares[stacking]}
        rows.append(row)
    return pd.DataFrame(rows)


def _graph(edges: pd.DataFrame, n_splits: int) -> pd.DataFrame:
    """The first split's graph, and the share of splits in which each network has each link."""
    ends = np.sort(edges[["parent", "child"]].to_numpy(str), axis=1)
    edges = edges.assign(link=list(map(tuple, ends)))
    first = select(edges, split=0, model=names.BMIC)
    table = first[["parent", "child", "mic"]].set_axis(["cause", "effect", "MIC"], axis="columns")
    for column, network in zip(_COLUMNS, names.NETWORKS, strict=False):
        links = select(edges, model=network)["link"].tolist()
        table[f"in_{column}"] = [links.count(link) / n_splits for link in first["link"]]
    return table
