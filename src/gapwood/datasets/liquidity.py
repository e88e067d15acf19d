"""A generator with the shape of paper 1's liquidity data, which is not public."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.settings import check_count

N_COLUMNS = 26
CRISIS_RATE = 0.11
GAP_RATES = {
    names: count / 30_000
    for names, count in {
        ("VAR04",): 2_995,
        ("VAR07",): 1_400,
        ("VAR08", "VAR09", "VAR16"): 88,
        ("VAR10",): 27_742,
        ("VAR12",): 24_800,
        ("VAR13", "VAR22"): 11_729,
        ("VAR17",): 24_126,
        ("VAR18",): 12_604,
        ("VAR19",): 24_974,
        ("VAR23",): 15_056,
        ("VAR25",): 29_826,
    }.items()
}
"""From the description of the GfKl 2005 competition. Columns with one count share their gaps."""


def liquidity(n_rows: int = 20_000, random_state: Any = None) -> tuple[pd.DataFrame, np.ndarray]:
    """26 ratios of firms, 14 of them with gaps, and y = 1 for the 11% that are in crisis.

    Each ratio is a noisy, often heavy-tailed view of one of four hidden traits: debt, cash, profit
    and size, of which size is irrelevant. A fifth trait, concealment, raises the risk and shows
    only in which cells are empty, so the gaps carry information that no value does. Only the shape
    follows the real data: how hard the problem is, and which columns matter, are our choice.
    """
    n_rows = check_count("n_rows", n_rows, 1)
    rng = np.random.default_rng(random_state)
    traits = rng.normal(size=(4, n_rows))
    debt, cash, profit, _ = traits
    concealment = rng.normal(size=n_rows)
    risk = debt - cash - 0.7 * profit + 1.5 * ((debt > 0.5) & (cash < 0)) + concealment
    y = _highest(risk + rng.logistic(size=n_rows), CRISIS_RATE)

    shapes = (np.positive, np.exp, np.sinh)
    X = pd.DataFrame(
        {
            f"VAR{j + 1:02}": shapes[j % 3](traits[j % 4] + rng.normal(0, noise, n_rows))
            for j, noise in enumerate(np.linspace(0.5, 2, N_COLUMNS))
        }
    )
    for position, (names, rate) in enumerate(GAP_RATES.items()):
        reluctance = (0.5, 1.0, 1.5)[position % 3] * concealment + rng.normal(size=n_rows)
        X.loc[_highest(reluctance, rate), list(names)] = np.nan
    return X, y.astype(np.int64)


def _highest(values: np.ndarray, share: float) -> np.ndarray:
    return np.argsort(np.argsort(-values)) < round(share * len(values))
