"""Each row's leading Shapley contributions, and the sentences that say them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.outcomes import Family
from gapwood.decide.shapley import MAX_EVALS, N_RANKED, Games
from gapwood.decide.triage import RISKS
from gapwood.table.typical import typical_text
from gapwood.table.wording import value_text

_ROUNDING = 1e-9
_NONE_ADVERSE = "No value puts it above a typical row"


class Reasons(NamedTuple):
    """(rows, 2, reasons): the largest contributions, and the largest that raise the output.

    Which of the two a row is told depends on the costs, which may change without explaining again.
    """

    columns: np.ndarray  # positions, or -1 if there is no further reason
    values: np.ndarray

    @classmethod
    def none(cls, n_rows: int) -> "Reasons":
        return cls(np.full((n_rows, 2, N_RANKED), -1), np.zeros((n_rows, 2, N_RANKED)))


def find_reasons(
    games: Games,
    outputs: np.ndarray,
    exposure: np.ndarray,
    max_evals: int = MAX_EVALS,
    mean_evals: float = np.inf,
) -> Reasons:
    """For one of each row's outputs."""
    reasons = Reasons.none(len(outputs))
    for rows, found in replace(games, outputs=outputs).chunks(max_evals, mean_evals):
        values = np.where(np.isnan(found.errors), 0, found.values)[..., 0]
        scores = np.stack([np.abs(values), values], axis=1)
        order = np.argsort(-scores, axis=2, kind="stable")[..., :N_RANKED]
        least = _ROUNDING * np.abs(values).max(axis=1)[:, None, None]
        is_reason, n_found = np.take_along_axis(scores, order, axis=2) > least, order.shape[2]
        reasons.columns[rows, :, :n_found] = np.where(is_reason, order, -1)
        scaled = (values * exposure[rows, None])[:, None]
        reasons.values[rows, :, :n_found] = np.take_along_axis(scaled, order, axis=2)
    return reasons


def typical_texts(model: Any) -> list[str]:
    return list(map(typical_text, model.schema_.columns, model.typical_))


def reason_columns(
    reasons: Reasons,
    X: pd.DataFrame,
    typical: Sequence[str],
    family: Family,
    outputs: np.ndarray,
    decided: pd.DataFrame,
    mean: np.ndarray,
) -> pd.DataFrame:
    """A row that is not of low risk, or whose class is predicted, is told only what raises it.

    `decided` is the rows' `prediction_columns`, and `mean` their (rows, outputs).
    """
    is_adverse = (mean.argmax(axis=1) == outputs) & (family.n_outputs > 1)
    if "triage" in decided:
        is_adverse = is_adverse | decided["triage"].isin(RISKS[1:]).to_numpy()
    columns, values = (own[np.arange(len(X)), is_adverse.astype(np.intp)] for own in reasons)
    texts = np.full(columns.shape, None, dtype=object)
    for j in np.unique(columns[columns >= 0]):
        rows, ranks = np.nonzero(columns == j)
        cells = X.iloc[rows, j]
        for row, rank, cell in zip(rows.tolist(), ranks.tolist(), cells.tolist(), strict=True):
            value = float(values[row, rank])
            texts[row, rank] = (
                f"{cells.name} is {value_text(cell)} (typical: {typical[j]}), which "
                f"{'raises' if value > 0 else 'lowers'} {family.effect(value, outputs[row])}"
            )
    none = columns[:, 0] < 0
    texts[none, 0] = np.where(is_adverse[none], _NONE_ADVERSE, "No value stands out")
    return pd.DataFrame(texts, columns=[f"reason_{k + 1}" for k in range(N_RANKED)])
