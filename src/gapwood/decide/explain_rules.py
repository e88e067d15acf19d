"""A few rules that a person can read, from one small tree. They cover every row exactly once."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.target import Target
from gapwood.decide.explain import is_ordered
from gapwood.table.wording import listed, quoted, value_text

_CUTS, _LEVELS, _DEPTH = 40, 12, 4
_LEAST_ROWS, _LEAST_SHARE = 5, 0.02
_GAIN_RANGE, _CHANCE_GAIN = (0.002, 0.08), 12  # shares of the variance; a chi-square


class _Coding(NamedTuple):
    """A column as small numbers, by ranges between `cuts` or by `levels` in the target's order."""

    name: Any
    cuts: pd.Index | None
    levels: list[Any]  # None stands for all the rarer ones
    has_gaps: bool

    @property
    def size(self) -> int:
        return len(self.levels) if self.cuts is None else len(self.cuts) + 1

    def codes(self, cells: pd.Series) -> np.ndarray:
        present = cells.notna().to_numpy()
        codes = np.full(len(cells), np.nan)
        if self.cuts is not None:
            codes[present] = self.cuts.searchsorted(cells[present])
        else:
            found = pd.Index(self.levels, dtype=object).get_indexer(cells[present].astype(object))
            codes[present] = np.where(found < 0, self.levels.index(None), found)
        return codes

    def words(self, first: int, last: int, gaps: bool) -> str:
        if first > last:
            return f"{self.name} is missing"
        if (first, last) == (0, self.size - 1):
            return f"{self.name} is present"
        if self.cuts is not None:
            ends = [f"above {value_text(self.cuts[first - 1])}"] if first else []
            if last < len(self.cuts):
                ends.append(f"at most {value_text(self.cuts[last])}")
            text = " and ".join(ends)
        elif None in (chosen := self.levels[first : last + 1]):
            text = f"not {_either([level for level in self.levels if level not in chosen])}"
            if self.has_gaps and not gaps:
                text = f"present, but {text}"
        else:
            text = _either(chosen)
        return f"{self.name} is {text}" + (", or is missing" if gaps and self.has_gaps else "")


@dataclass(frozen=True)
class Rules:
    """`conditions` holds each rule's conditions in words. All of them must hold."""

    conditions: list[list[str]]
    _codings: list[_Coding]
    _tree: Any

    def assign(self, X: pd.DataFrame) -> np.ndarray:
        """The rule that each row follows."""
        leaves = np.flatnonzero(self._tree.tree_.children_left < 0)
        return np.searchsorted(leaves, self._tree.apply(_coded(self._codings, X)))


def learn_rules(X: pd.DataFrame, target: Target, n_rules: int = 8) -> Rules:
    """At most `n_rules` rules for the target. Count their rates on other rows.

    Thresholds are rounded before the tree is grown, so a rule means exactly what it says.
    """
    from sklearn.tree import DecisionTreeRegressor

    family = target.family
    y = np.column_stack([family.observed(target.y, k) for k in range(family.n_outputs)])
    y = y - y.mean(axis=0)
    y = y / (np.sqrt(y.var(axis=0).mean()) or 1)
    leading = y @ np.linalg.eigh(y.T @ y)[1][:, -1]
    codings = [_coding(name, cells, leading) for name, cells in X.items()]
    tree = DecisionTreeRegressor(
        max_leaf_nodes=n_rules,
        max_depth=_DEPTH,
        min_samples_leaf=max(_LEAST_ROWS, round(_LEAST_SHARE * len(X))),
        min_impurity_decrease=np.clip(_CHANCE_GAIN / len(X), *_GAIN_RANGE),
        random_state=0,
    ).fit(_coded(codings, X), y)
    nodes, conditions = tree.tree_, []
    allowed: dict[int, dict[int, tuple[int, int, bool]]] = {0: {}}
    for node in range(nodes.node_count):  # a parent comes before its children
        ranges = allowed.pop(node)
        if nodes.children_left[node] < 0:
            conditions.append([codings[j].words(*kept) for j, kept in ranges.items()])
            continue
        j, gaps_left = nodes.feature[node], bool(nodes.missing_go_to_left[node])
        first, last, gaps = ranges.get(j, (0, codings[j].size - 1, True))
        cut = int(min(nodes.threshold[node], last))  # a split on gaps alone is at infinity
        allowed[nodes.children_left[node]] = ranges | {j: (first, cut, gaps and gaps_left)}
        allowed[nodes.children_right[node]] = ranges | {j: (cut + 1, last, gaps and not gaps_left)}
    return Rules(conditions, codings, tree)


def _either(levels: list[Any]) -> str:
    return listed(sorted(quoted(value_text(level)) for level in levels), _LEVELS, "or")


def _coded(codings: list[_Coding], X: pd.DataFrame) -> np.ndarray:
    return np.column_stack([coding.codes(X[coding.name]) for coding in codings])


def _coding(name: Any, cells: pd.Series, target: np.ndarray) -> _Coding:
    present = cells.dropna()
    has_gaps = len(present) < len(cells)
    if not is_ordered(cells):
        groups = pd.Series(target).groupby(cells.astype(object).to_numpy())
        common = groups.agg(["size", "mean"]).nlargest(_LEVELS, "size")["mean"]
        rest = target[(cells.notna() & ~cells.isin(common.index)).to_numpy()]
        # With no rarer level to go by, an unseen one is taken for an average row.
        means = [*common, rest.mean() if len(rest) else 0.0]
        levels = [*common.index, None]
        return _Coding(name, None, [levels[i] for i in np.argsort(means, kind="stable")], has_gaps)
    places = np.linspace(0, len(present), _CUTS, endpoint=False).astype(int)[: len(present) * _CUTS]
    cuts = pd.Index(present.sort_values().iloc[places])
    if isinstance(cuts, pd.DatetimeIndex):
        cuts = cuts.floor("min")
    elif cells.dtype.kind != "m":
        cuts = pd.Index([_as_written(cut) for cut in cuts if np.isfinite(cut)], dtype=float)
    return _Coding(name, cuts.unique(), [], has_gaps)


def _as_written(number: float) -> float:
    return float(value_text(number).replace(",", ""))
