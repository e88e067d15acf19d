"""A column's usual predictors: those that the settings allow, screened if they are too many."""

from functools import cache

import numpy as np

from gapwood.missing.design import COLUMN
from gapwood.missing.options import Options
from gapwood.missing.profile import Profile
from gapwood.missing.screening import Screen


class PredictorChooser:
    def __init__(
        self,
        table: np.ndarray,
        terms: np.ndarray,
        n_factors: int,
        options: Options,
        rng: np.random.Generator,
    ) -> None:
        self._columns, self._options = terms[:, COLUMN].astype(np.intp), options
        self._always = self._terms_of(options.always_use)
        self._factors = list(range(len(terms) - n_factors, len(terms)))
        # Built at most once, and only if a column needs it.
        most = options.max_predictors
        self._screen = cache(lambda: Screen(table, terms, self._factors, most, rng))

    def _terms_of(self, columns: list[int]) -> np.ndarray:
        return np.isin(self._columns, columns) if columns else np.zeros(len(self._columns), bool)

    def choose(self, j: int, own: range, profile: Profile) -> list[int]:
        named = self._options.predictors.get(j)
        allowed = self._columns >= 0 if named is None else self._terms_of(named) | self._always
        allowed[own.start : own.stop] = False
        allowed[self._factors] = False
        estimable = max(profile.n_observed - 3, 0)
        room = min(self._options.max_predictors, profile.n_observed // 2)
        if np.count_nonzero(allowed) <= (room if named is None else estimable):
            return allowed.nonzero()[0].tolist()
        forced = (self._always & allowed).nonzero()[0].tolist()[:estimable]
        screened = self._screen().choose(own, allowed, named is not None)
        ranked = dict.fromkeys(forced + (self._factors if named is None else []) + screened)
        return sorted(list(ranked)[: max(min(room, profile.n_observed // 3), len(forced))])
