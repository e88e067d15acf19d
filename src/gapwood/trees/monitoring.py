"""The convergence table of any model that is sampled by chains."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gapwood.stats.convergence import convergence

_MONITORED_ROWS = 200


def monitored_rows(binned: np.ndarray) -> np.ndarray:
    spaced = np.unique(np.linspace(0, binned.shape[1] - 1, _MONITORED_ROWS).astype(int))
    return binned.take(spaced, axis=1)


def monitor(
    series: Mapping[str, np.ndarray], predictions: np.ndarray | None = None
) -> pd.DataFrame:
    """R-hat and ESS of (chains, draws) series, and (chains, draws, rows, outputs) predictions."""
    rows = {name: tuple(map(float, convergence(draws))) for name, draws in series.items()}
    if predictions is not None:
        likeliest = predictions.mean(axis=(0, 1)).argmax(axis=1)
        rhat, ess = convergence(predictions[:, :, np.arange(len(likeliest)), likeliest])
        by_row = pd.DataFrame({"rhat": rhat, "ess": ess})
        rows["prediction_median"] = tuple(by_row.median())
        rows["prediction_worst"] = (by_row["rhat"].max(), by_row["ess"].min())
    return pd.DataFrame(rows, index=["rhat", "ess"]).T.rename_axis("quantity")
