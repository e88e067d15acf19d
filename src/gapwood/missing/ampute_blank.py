"""A copy of a table with some cells blank and every other value as it was."""

import numpy as np
import pandas as pd

_LARGEST_EXACT_FLOAT = 2**53


def blank_frame(frame: pd.DataFrame, gaps: np.ndarray, targets: np.ndarray) -> pd.DataFrame:
    """Every column of `targets` gets a dtype that can hold a gap, so dtypes do not hang on luck."""
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in frame.dtypes):
        return frame.mask(gaps)
    rows = np.arange(len(frame))
    columns = [cells for _, cells in frame.reset_index(drop=True).items()]
    for j in targets:
        cells = columns[j]
        if isinstance(cells.dtype, pd.SparseDtype):
            cells = cells.sparse.to_dense()
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biu":
            cells = cells.convert_dtypes()
        blanked = cells.array.take(np.where(gaps[:, j], -1, rows), allow_fill=True)
        columns[j] = pd.Series(blanked, dtype=blanked.dtype)
    return pd.concat(columns, axis=1).set_axis(frame.columns, axis=1).set_axis(frame.index).copy()


def blank_array(values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """NumPy has no nullable integers: they become floats, or objects if floats would round them."""
    kind = values.dtype.kind
    if kind in "biu" and max(-int(values.min()), int(values.max())) <= _LARGEST_EXACT_FLOAT:
        blanked = values.astype(np.float64)
    else:
        blanked = values.astype(values.dtype if kind in "fcmM" else object)
    blanked[gaps] = values.dtype.type("NaT") if kind in "mM" else np.nan
    return blanked
