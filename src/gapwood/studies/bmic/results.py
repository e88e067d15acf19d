"""Paper 3's tables, from the members' stored predictions."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from gapwood.datasets.prices import Prices
from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.tables import bounded, grouped, select
from gapwood.stats.counts import share
from gapwood.studies.bmic import names
from gapwood.studies.bmic.combining import combine
from gapwood.studies.bmic.names import FORECASTS, TEST, TRAINING, Method, pair
from gapwood.studies.bmic.scoring import Scored

_TABLES = (
    "table1",
    "table2",
    "table3",
    "one_split",
    "forecasts",
    "log_loss",
    "weights",
    "scores",
    "tests",
    "designs",
)
_COLUMNS = ("paper_variant", "our_default", "partner_alone")


def series_tables(
    predictions: pd.DataFrame, cuts: pd.DataFrame, edges: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Each series in turn, so that one more series changes no other's figures."""
    combined, tables = combine(predictions), Records()
    for keys, months in grouped(combined[TEST], "data", "design"):
        own_cuts, data = select(cuts, **keys), keys["data"]
        scored = Scored.of(months, own_cuts)
        tables.add("designs", _design(own_cuts, scored), **keys)
        tables.add("scores", scored.scores(), **keys)
        tables.add("tests", scored.tests(), **keys)
        tables.add("weights", _rules(scored, select(combined["weights"], **keys)), **keys)
        tables.add("log_loss", _paper_table(lambda m, s=scored: s.estimate(m, "log_loss")), **keys)
        accuracies = _paper_table(lambda m, s=scored: 100 * np.array(s.estimate(m, "accuracy")))
        if keys["design"] == FORECASTS:
            tables.add("forecasts", accuracies, data=data)
            continue
        tables.add("table1", _graph(select(edges, **keys), months["split"].nunique()), data=data)
        tables.add("table2", _paper_table(_spread(select(combined[TRAINING], **keys))), data=data)
        tables.add("table3", accuracies, data=data)
        tables.add("one_split", _paper_table(_counted(select(months, split=0))), data=data)
    return {name: tables[name] for name in _TABLES}


def targets(
    series: list[Prices], cuts: pd.DataFrame
) -> list[tuple[str, pd.Series, np.ndarray, int]]:
    """What `plot_prices` draws."""
    return [
        (
            prices.label,
            prices.frame[prices.target],
            select(cuts, data=prices.label, design=names.SPLITS, split=0)["cut"].to_numpy(),
            select(cuts, data=prices.label, design=FORECASTS)
            .groupby("split")["test"]
            .first()
            .sum(),
        )
        for prices in series
    ]


def _paper_table(figure: Callable[..., Sequence[float] | np.ndarray]) -> pd.DataFrame:
    """The paper's 13 rows and our further ones. `figure` gives a method's value and bounds."""
    rows = []
    for row in names.ROWS:
        cells: dict = {"model": row.paper.model}
        for column, method in zip(_COLUMNS, row, strict=True):
            cells |= bounded(column, figure(method) if method else (np.nan,) * 3)
        rows.append(cells)
    return pd.DataFrame(rows).dropna(subset=_COLUMNS[0])


def _by_method(scores: pd.DataFrame) -> dict[Method, np.ndarray]:
    accuracies = scores.groupby(list(Method._fields))["accuracy"]
    return {Method(*key): own.to_numpy() for key, own in accuracies}


def _spread(splits: pd.DataFrame) -> Callable[[Method], np.ndarray]:
    """Training accuracy estimates nothing, so its bounds hold the middle 95% of the splits."""
    found = _by_method(splits)

    def figure(method: Method) -> np.ndarray:
        values = 100 * found.get(method, np.array([np.nan]))
        return np.array([values.mean(), *np.quantile(values, [0.025, 0.975])])

    return figure


def _counted(months: pd.DataFrame) -> Callable[[Method], np.ndarray]:
    found = _by_method(months)

    def figure(method: Method) -> np.ndarray:
        return 100 * np.array(share(found.get(method, ())))

    return figure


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


def _rules(scored: Scored, weights: pd.DataFrame) -> pd.DataFrame:
    shares = weights.groupby(list(Method._fields))["network_weight"].mean()

    def rows() -> Iterator[dict]:
        for network in names.NETWORKS:
            for partner in (*names.PARTNERS, names.EVERY_PARTNER):
                methods = [pair(network, partner, rule) for rule in names.RULES]
                row: dict = {"model": methods[0].model}
                for method in methods:
                    row |= bounded(
                        method.rule.replace(" ", "_"), scored.estimate(method, "log_loss")
                    )
                yield row | {
                    "averaging_weight": shares[methods[1]],
                    "stacking_weight": shares[methods[2]],
                }

    return pd.DataFrame(rows())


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
