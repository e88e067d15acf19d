"""From the column names in a setting to positions."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np


class ColumnNames:
    """Finds the columns that a setting names."""

    def __init__(self, names: Iterable[Any], what: str = "a column") -> None:
        self._what = what
        self._places = {name: j for j, name in enumerate(names)}

    def position(self, setting: str, name: Any) -> int:
        # True equals 1, so a list of booleans would otherwise pass for the columns 0 and 1.
        if name not in self._places or isinstance(name, bool | np.bool_):
            near = get_close_matches(str(name), [str(known) for known in self._places], n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise ValueError(f"{setting} names {name!r}, which is not {self._what}.{hint}")
        return self._places[name]

    def positions(self, setting: str, names: Any) -> list[int]:
        if names is None:
            return []
        is_one = isinstance(names, str) or (isinstance(names, tuple) and names in self._places)
        if is_one or not isinstance(names, Iterable):
            names = [names]
        return [self.position(setting, name) for name in names]

    def each(self, setting: str, given: Any, check: Callable[[str, Any], Any]) -> dict[int, Any]:
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            raise ValueError(f"{setting} must be a dict with columns as keys, not {given!r}.")
        return {
            self.position(setting, name): check(f"{setting}[{name!r}]", value)
            for name, value in given.items()
        }
