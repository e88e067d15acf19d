"""predictions.csv and the work list: the file's rows with what the models say of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gapwood.analysis.explanation import AVERAGE, Explained
from gapwood.analysis.predictions import Policy, Predicted, numbered, prediction_columns
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.reasons import Reasons, reason_columns
from gapwood.analysis.splitting import EARLIEST, UNDATED, UNLABELLED
from gapwood.core.outcomes import Family
from gapwood.decide.prevalence import at_prevalence

_SCORED_BY = {
    UNLABELLED: "saved model (the row has no label)",
    EARLIEST: "none (the earliest rows are only learned from)",
    UNDATED: "none (the row has no time)",
}


def corrected(explained: Explained, policy: Policy) -> np.ndarray:
    """The stack's predictions at the stated prevalence, each from its own fit's class shares."""
    mean = explained.mean.copy()
    if policy.prevalence is not None:
        rows = ~np.isnan(mean[:, 0])
        mean[rows] = at_prevalence(mean[rows], explained.models[AVERAGE][rows], policy.prevalence)
    return mean


def decided(data: Prepared, explained: Explained, policy: Policy) -> pd.DataFrame:
    """The columns that `gapwood predict` gives too, for every row of the file."""
    parts, figures = [], (explained.mean, explained.lower, explained.upper, explained.uncertainty)
    for part in data.parts:
        if len(rows := data.scored_by(part)):
            own = replace(policy, training_shares=tuple(data.baseline(part)))
            predicted = Predicted(*(values[rows] for values in figures))
            parts.append(prediction_columns(predicted, data.family, own).set_axis(rows))
    return pd.concat(parts).reindex(range(len(data.frame)))


def prediction_table(
    data: Prepared,
    explained: Explained,
    policy: Policy,
    family: Family,
    columns: pd.DataFrame,
    gaps: pd.DataFrame,
) -> pd.DataFrame:
    """`columns` comes from `decided`, and `gaps` from the work list."""
    folds = pd.Series(data.folds)
    scored_by = folds.map({fold: _SCORED_BY.get(fold, f"fold {fold + 1}") for fold in set(folds)})
    is_absent = (folds == UNLABELLED) & data.frame[data.design.target].notna()
    scored_by = scored_by.mask(is_absent, "saved model (the row counts in no fit)")
    ours = pd.concat([columns, _reasons(data, explained, policy, family, columns), gaps], axis=1)
    rows = np.arange(len(folds))
    return identified(
        data,
        rows,
        ours.assign(scored_by=scored_by),
        [data.design.target, *data.design.roles.values()],
    )


def identified(
    data: Prepared, rows: np.ndarray, table: pd.DataFrame, also: list[str] | None = None
) -> pd.DataFrame:
    """`table` after each row's number in the file and its identifiers."""
    names = list(dict.fromkeys([*data.design.identifiers, *(also or [])]))
    return numbered(data.rows["file_row"].to_numpy()[rows], data.frame[names].iloc[rows], table)


def _reasons(
    data: Prepared, explained: Explained, policy: Policy, family: Family, columns: pd.DataFrame
) -> pd.DataFrame:
    parts, mean = [], corrected(explained, policy)
    for part in data.parts:
        rows = data.scored_by(part)
        texts = reason_columns(
            Reasons(explained.reasons[rows], explained.contributions[rows]),
            data.X.iloc[rows],
            explained.summaries["typical"][str(part)],
            family,
            explained.outputs[rows],
            columns.iloc[rows],
            mean[rows],
        )
        parts.append(texts.set_axis(rows))
    return pd.concat(parts).reindex(columns.index)
