"""Monotone constraints: the columns along which a prediction may only rise, or only fall."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.base import TableEstimator
from gapwood.core.outcomes import Family
from gapwood.table.columns import UNSEEN, Column, level_name
from gapwood.table.schema import Schema

_BOOLEANS = ("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"), ("0", "1")
# Under these losses, scikit-learn's boosting sets each leaf anew, with no regard to constraints.
_RESET_LEAVES = "absolute_error", "quantile"


class Constraints(NamedTuple):
    signs: np.ndarray  # of each column: 1, -1, or 0 if it is free
    orders: dict[int, Column]  # the constrained categories, with their levels from least to most

    @classmethod
    def learn(
        cls, monotonic_cst: Any, schema: Schema, frame: pd.DataFrame, family: Family
    ) -> "Constraints | None":
        """None if every column is free. Refuses what has no direction."""
        signs, orders = _signs(monotonic_cst, schema), {}
        if not signs.any():
            return None
        if family.n_outputs > 2:
            raise ValueError(
                f"A monotone constraint needs two classes, but the target has {family.n_outputs}."
            )
        for j in np.flatnonzero(signs).tolist():
            if (column := schema.columns[j]).kind == "category":
                orders[j] = Column(column.name, "category", _order(column, frame.iloc[:, j]))
        return cls(signs, orders)

    def ranked(self, frame: pd.DataFrame, positions: Any = None) -> pd.DataFrame:
        """The table with each constrained category as its rank. An unknown level is a gap."""
        frame = frame.copy(deep=False) if self.orders else frame
        for j, column in self.orders.items():
            place = j if positions is None else int(positions[j])
            ranks = column.encode(frame.iloc[:, place])
            frame.isetitem(place, np.where(ranks == UNSEEN, np.nan, ranks))
        return frame

    def imposed_on(self, member: Any, schema: Schema, frame: pd.DataFrame) -> bool:
        """Adds the constraints to an unfitted member's own, and tells whether it can keep them."""
        settings = member.get_params(deep=False)
        if "monotonic_cst" not in settings or settings.get("loss") in _RESET_LEAVES:
            return False
        is_plain = all(frame.dtypes.iloc[j].kind == "b" for j in self.orders)
        if not (is_plain or isinstance(member, TableEstimator)):  # it would not know their order
            return False
        own = _signs(settings["monotonic_cst"], schema)
        member.set_params(monotonic_cst=np.where(self.signs, self.signs, own).tolist())
        return True


def constrains(monotonic_cst: Any) -> bool:
    """Whether the setting holds any constraint. It is checked only once there is a table."""
    signs = list(monotonic_cst.values()) if isinstance(monotonic_cst, Mapping) else monotonic_cst
    return bool(np.array(signs, object).any())


def _signs(monotonic_cst: Any, schema: Schema) -> np.ndarray:
    """From a dict by name or a value for each column, as scikit-learn takes them."""
    names, given = schema.names, {} if monotonic_cst is None else monotonic_cst
    if isinstance(given, Mapping | pd.Series):
        given = dict(given)
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"monotonic_cst names columns that X lacks: {unknown[:10]}.")
        given = [given.get(name, 0) for name in names]
    elif np.shape(given := np.array(given, object)) != (len(names),):
        raise ValueError(
            "monotonic_cst must be a dict by column name, or hold a value for each of the "
            f"{len(names)} columns."
        )
    for name, sign in zip(names, given, strict=True):
        if isinstance(sign, bool) or not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must be 1, -1 or 0, not {sign!r} as for {name!r}.")
    return np.array(given, int)


def _order(column: Column, cells: pd.Series) -> tuple[str, ...]:
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return tuple(map(level_name, cells.dtype.categories))
    words = [level.casefold() for level in column.levels]
    for pair in _BOOLEANS:
        if words and len({*words}) == len(words) and {*words} <= {*pair}:
            return tuple(sorted(column.levels, key=lambda level: pair.index(level.casefold())))
    raise ValueError(
        f"{column.name!r} holds categories without an order, so a prediction cannot rise or fall "
        "with it. Give it as numbers, or as an ordered pandas category."
    )
