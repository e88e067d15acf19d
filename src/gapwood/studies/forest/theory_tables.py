"""What the simulations of section 5.5 show: curves over the sizes, and how steeply they fall."""

import numpy as np
import pandas as pd

from gapwood.pipeline.tables import bounded
from gapwood.stats.means import mean_interval
from gapwood.studies.forest.names import FAR_DRAWS, NOISE_USED
from gapwood.studies.rows import grouped

_DATA = "Simulations of section 5.5 (generated)"


def theory_tables(points: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Intervals are over the repeats. A slope is of the log value on the log size."""
    curves, slopes = [], []
    for keys, own in grouped(points.assign(data=_DATA), "data", "quantity", "varied", "method"):
        wide = own.pivot(index="size", columns="repeat", values="value")
        is_share = keys["quantity"] in (FAR_DRAWS, NOISE_USED)
        for size, values in wide.iterrows():
            estimate = np.clip(mean_interval(values), 0, 1 if is_share else None)
            curves.append(keys | {"size": size} | bounded("value", estimate))
        row = keys | bounded("change", mean_interval(wide.iloc[-1] - wide.iloc[0]))
        if (wide > 0).all(axis=None):
            fitted = np.polyfit(np.log(wide.index), np.log(wide), 1)[0]
            row |= bounded("slope", mean_interval(fitted))
        slopes.append(row)
    return {"theory": pd.DataFrame(curves), "theory_slopes": pd.DataFrame(slopes)}
