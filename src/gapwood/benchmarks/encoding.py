"""The preprocessing that other libraries' models need."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder


def one_hot_then(for_numbers: Any = "passthrough") -> ColumnTransformer:
    """Text and categories become indicators, and `for_numbers` gets the other columns."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    text = make_column_selector(dtype_exclude="number")
    return make_column_transformer((one_hot, text), remainder=for_numbers)


def median_imputer() -> SimpleImputer:
    return SimpleImputer(strategy="median", add_indicator=True)


def complete_numbers(X: pd.DataFrame, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    encoder = one_hot_then(median_imputer()).fit(X)
    return encoder.transform(X), encoder.transform(new)
