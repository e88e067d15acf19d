"""The preprocessing that other libraries' models need."""

from typing import Any

from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.preprocessing import OneHotEncoder


def one_hot_then(for_numbers: Any = "passthrough") -> ColumnTransformer:
    """Text and categories become indicators, and `for_numbers` gets the other columns."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    text = make_column_selector(dtype_exclude="number")
    return make_column_transformer((one_hot, text), remainder=for_numbers)
