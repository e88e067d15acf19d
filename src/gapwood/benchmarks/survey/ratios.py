"""The survey's tables, and what follows from them: growth with the table, and speed over a peer."""

import pandas as pd

from gapwood.benchmarks.survey.peers import PEER, PEER_READER, PLAIN_FOREST, READER

_USUAL = "usual"
_PAIRED = ["fit", "predict", "one_row_ms", "save", "load", "file_MB"]


def survey_tables(models: pd.DataFrame, operations: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {
        "models": models.drop(columns="shape"),
        "operations": operations.drop(columns="shape"),
        "growth": growth(models, operations),
        "over_peers": over_peers(models, operations),
    }


def growth(models: pd.DataFrame, operations: pd.DataFrame) -> pd.DataFrame:
    """Each fit's and operation's seconds on each table, over those on the usual one."""
    fits = models.rename(columns={"model": "operation", "fit": "seconds"})
    both = pd.concat([fits, operations])
    seconds = both.pivot(index="operation", columns="shape", values="seconds")
    seconds = seconds.loc[both["operation"].unique(), both["shape"].unique()]
    usual = seconds.pop(_USUAL)
    ratios = seconds.div(usual, axis=0)
    return usual.to_frame("usual_seconds").join(ratios).reset_index()


def over_peers(models: pd.DataFrame, operations: pd.DataFrame) -> pd.DataFrame:
    """The peer's time or size over ours, on each table: above 1, ours is ahead."""
    forests = models.set_index(["model", "shape"])
    seconds = operations.set_index(["operation", "shape"])
    peer = forests.loc[PEER, _PAIRED]
    ratios = (peer / forests.loc[PLAIN_FOREST, _PAIRED]).rename(
        columns=lambda c: c.removesuffix("_ms").removesuffix("_MB")
    )
    ratios["default_forest_fit"] = peer["fit"] / forests.loc["BayesianForestClassifier", "fit"]
    ratios["reading"] = seconds.loc[PEER_READER, "seconds"] / seconds.loc[READER, "seconds"]
    return ratios.rename(lambda shape: shape.replace("_", " ")).reset_index()
