"""Which outcomes in a table depend strongly on a product, a square or a skewed column with gaps.

An interaction is plain in the regression of the outcome, and nearly invisible in that of the
covariate, where it mostly changes the variance. So each likely outcome is searched, and what is
found is then treated as a stated analysis would be.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.special import expit

from gapwood.missing.conditionals.boxcox import Scale, skewness
from gapwood.missing.conditionals.glm import find_mode, prior_precisions
from gapwood.missing.design import COLUMN, Design
from gapwood.missing.expressions import quoted
from gapwood.missing.profile import Profile
from gapwood.missing.rules import Rules
from gapwood.stats.logistic import logistic_loss

MOST_ROWS = 2000  # an effect that these do not show is not strong
_LEAST_ROWS, _LEAST_CLUSTERS = 50, 30
_MOST_OUTCOMES, _MOST_BASE, _MOST_ACTIVE, _MOST_ADDED, _MOST_LEVELS = 20, 25, 6, 6, 8
_STRONG_SKEW, _STRONG = 1.0, 16.0  # the latter is a squared t statistic


@dataclass(frozen=True)
class Finding:
    column: int
    products: list[tuple[str, ...]]
    is_regular: bool  # whether the regression's distribution fits, and not just its mean
    strength: float


class Selection:
    """A linear or logistic regression to which terms are added by their robust score tests."""

    def __init__(
        self, base: np.ndarray, y: np.ndarray, is_binary: bool, groups: np.ndarray | None = None
    ) -> None:
        self.base, self._y, self._is_binary, self._members = base, y, is_binary, None
        self.coefficients = np.zeros(len(base))
        if groups is not None and len(np.unique(groups)) >= _LEAST_CLUSTERS:
            self._members = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), groups)))
        self._fit()

    def statistics(self) -> np.ndarray:
        """The squared t statistics of the terms so far."""
        variance = 1.0 if self._is_binary else self.residuals.var() + 1e-12
        return self.coefficients**2 / self._inverse.diagonal() / variance

    def add(self, term: np.ndarray) -> None:
        self.base, self.coefficients = np.vstack([self.base, term]), np.append(self.coefficients, 0)
        self._fit()

    def forward(
        self, candidates: np.ndarray, first: float, later: float, most: int
    ) -> dict[int, float]:
        """Add the candidates whose statistic passes `first`, then `later`, and return them."""
        chosen: dict[int, float] = {}
        while len(chosen) < min(most, len(candidates)):
            rest = candidates - (candidates @ self._weighted.T) @ self._inverse @ self.base
            scores = rest * self.residuals
            scores = scores if self._members is None else scores @ self._members
            statistics = scores.sum(axis=1) ** 2 / ((scores * scores).sum(axis=1) + 1e-12)
            statistics *= (rest * rest).sum(axis=1) > 1e-4 * (candidates * candidates).sum(axis=1)
            statistics[list(chosen)] = 0.0
            if statistics[best := int(statistics.argmax())] < (later if chosen else first):
                break
            chosen[best] = float(statistics[best])
            self.add(candidates[best])
        return chosen

    def _fit(self) -> None:
        base, y, self._weighted = self.base, self._y, self.base
        precisions = np.full(len(base), 1e-4)
        if self._is_binary:
            precisions = prior_precisions(len(base), 1.0)
            self.coefficients = find_mode(
                lambda point, _: logistic_loss(
                    point[None], base, y[None], reference=True, with_hessian=True
                ),
                self.coefficients,
                precisions,
                tolerance=0.1,
            )[0]
            means = expit(self.coefficients @ base)
            self._weighted = base * (means * (1 - means))
        self._inverse = np.linalg.inv(self._weighted @ base.T + np.diag(precisions))
        if not self._is_binary:
            self.coefficients = self._inverse @ (base @ y)
            means = self.coefficients @ base
        self.residuals = y - means


class Search:
    """On some rows of a table. Gaps count as average cells, beside a term that marks them."""

    def __init__(
        self,
        table: np.ndarray,
        terms: np.ndarray,
        profiles: list[Profile],
        rules: Rules,
        groups: np.ndarray | None,
        censored: Collection[int],
    ) -> None:
        self._censored = censored
        rows = np.arange(0, table.shape[1], -(-table.shape[1] // MOST_ROWS), dtype=np.uint32)
        self._table, self._profiles, self._rules = table[: len(profiles), rows], profiles, rules
        self._matrix, self._known = Design(table, rows, terms).matrix(), ~np.isnan(self._table)
        self._columns = terms[:, COLUMN].astype(np.intp)
        self._groups = None if groups is None else groups[rows]
        self._quoted = {j: quoted(name) for name, j in rules.names.places.items()}
        self._curved = {rule.column for rule in rules.derivations}
        self._skews: dict[int, Scale | None] = {}

    def findings(self, usable: list[int], outcomes: list[int], gappy: set[int]) -> list[Finding]:
        """For the likeliest of `outcomes`, with terms among `usable`; the strongest first."""
        is_usable = np.isin(self._columns, usable)
        own = np.flatnonzero(np.isin(self._columns, outcomes))
        incomplete = np.flatnonzero(is_usable & np.isin(self._columns, list(gappy)))[:200]
        if len(own) > (most := min(4 * len(gappy) + 2, _MOST_OUTCOMES)) and len(incomplete):
            lines = self._matrix[incomplete]
            lines = np.vstack([lines, lines**2 - (lines**2).mean(axis=1, keepdims=True)])
            ties = np.abs(_unit(lines) @ _unit(self._matrix[own]).T)
            is_own = np.tile(incomplete, 2)[:, None] == own
            own = own[np.argsort(-np.where(is_own, 0, ties).max(axis=0), kind="stable")]
        found = (self._search(term, is_usable, gappy, len(own[:most])) for term in own[:most])
        return sorted(filter(None, found), key=lambda f: (not f.is_regular, -f.strength))

    def skew(self, j: int) -> Scale | None:
        """The log scale of a strongly skewed column of many values."""
        if j not in self._skews:
            profile, values = self._profiles[j], self._table[j, self._known[j]]
            is_smooth = not (profile.categorical or profile.support.listed or len(profile.spikes))
            is_skewed = is_smooth and len(values) > 2 and abs(skewness(values)) > _STRONG_SKEW
            is_positive = j in self._censored and profile.support.low > 0
            scale = Scale.of(values, is_positive) if is_skewed else None
            self._skews[j] = scale if scale and scale.skewed else None
        return self._skews[j]

    def _search(
        self, term: int, is_usable: np.ndarray, gappy: set[int], n_searched: int
    ) -> Finding | None:
        j, columns, known = int(self._columns[term]), self._columns, self._known
        rows, is_binary = known[j], self._profiles[j].n_distinct == 2
        y = self._matrix[term, rows]
        if len(y) < _LEAST_ROWS or np.ptp(y) == 0:
            return None
        y = 1.0 * (y > y.min()) if is_binary else y
        if is_binary and min(y.sum(), len(y) - y.sum()) < _LEAST_ROWS / 2:
            return None
        offered = np.flatnonzero(is_usable & ~np.isin(columns, list(self._rules.descendants({j}))))
        lines = self._matrix[offered][:, rows]
        if len(offered) > (room := min(_MOST_BASE, len(y) // 10)):
            kept = np.argsort(-np.abs(_unit(lines) @ (y - y.mean())))[:room]
            offered, lines = offered[kept], lines[kept]
        is_base = np.array([column not in self._curved for column in columns[offered]], bool)
        marks = [~known[k, rows] for k in set(columns[offered].tolist()) & gappy]
        base = np.vstack([np.ones(len(y)), lines[is_base], *marks])
        model = Selection(base, y, is_binary, None if self._groups is None else self._groups[rows])
        if model.residuals.var() < 1e-3 * y.var():
            return None

        statistics = model.statistics()[1 : 1 + is_base.sum()]
        ranked = np.argsort(-statistics)[:_MOST_ACTIVE]
        active = [(int(columns[offered[is_base][t]]), base[1 + t], statistics[t]) for t in ranked]
        texts: list[tuple[str, ...]] = []
        candidates, products, strength = [], [], 0.0
        for k, _, statistic in active:
            if gappy & {j, k} and (scale := self.skew(k)):
                logs = scale.latent(self._table[k, rows])
                ratio = f"({self._quoted[k]} - {scale.origin!r}) / {scale.unit!r}"
                texts.append((f"log(maximum({ratio}, {float(np.exp(np.nanmin(logs)) / 1000)!r}))",))
                candidates.append(np.nan_to_num(logs - np.nanmean(logs)))
                # Then even a straight line needs care: the column is not linear in the outcome.
                if statistic > _STRONG and self._gaps_follow(k, j):
                    model.add(candidates.pop())
                    products.append(texts.pop())
                    strength = max(strength, statistic)
        for t in np.flatnonzero(~is_base):
            if j in gappy or columns[offered[t]] in gappy:
                texts.append((self._quoted[columns[offered[t]]],))
                candidates.append(lines[t])
        for (a, first, _), (b, second, _) in combinations_with_replacement(active, 2):
            if gappy & {j, a, b} and self._may_multiply(a, b):
                both, product = known[a, rows] & known[b, rows], first * second
                product -= both * (product.sum() / max(both.sum(), 1))
                texts.append((self._quoted[a], self._quoted[b]))
                candidates.append(product)
        if candidates:
            by_chance = max(2 * np.log(len(candidates) * n_searched + 1) + 6, len(y) / 100)
            first = by_chance if not products else by_chance / 2 + 2
            chosen = model.forward(np.array(candidates), first, by_chance / 2 + 2, _MOST_ADDED)
            products += [texts[place] for place in chosen]
            strength = max([strength, *chosen.values()])
        if not products:
            return None
        used = [k for term in products for text in term for k in self._rules.names.columns(text)]
        residuals = model.residuals[known[used][:, rows].all(axis=0)]
        is_regular = is_binary or (not self._profiles[j].support.listed and _is_normal(residuals))
        return Finding(j, list(dict.fromkeys(products)), is_regular, strength)

    def lacks_tail(self, k: int, j: int) -> bool:
        """Whether column `k` is mostly missing where the outcome `j` is highest, or lowest."""
        rows = np.flatnonzero(self._known[j])
        gaps = ~self._known[k, rows[self._table[j, rows].argsort()]]
        count = max(len(gaps) // 100, 10)
        share = max(gaps[:count].mean(), gaps[-count:].mean())
        return self._profiles[j].n_distinct > 2 and share > max(0.5, gaps.mean() + 0.2)

    def _gaps_follow(self, k: int, j: int) -> bool:
        gaps, y = ~self._known[k, self._known[j]], self._table[j, self._known[j]]
        return 0 < gaps.mean() < 1 and len(y) * np.corrcoef(gaps, y)[0, 1] ** 2 > 9

    def _may_multiply(self, a: int, b: int) -> bool:
        """The square of a skewed column would be all about its few largest cells."""
        first, second = self._profiles[a], self._profiles[b]
        if a == b:
            return not first.categorical and first.n_distinct > 2 and not self.skew(a)
        return all(not p.categorical or p.n_distinct <= _MOST_LEVELS for p in (first, second))


def _unit(lines: np.ndarray) -> np.ndarray:
    return lines / (np.sqrt((lines * lines).sum(axis=1, keepdims=True)) + 1e-12)


def _is_normal(residuals: np.ndarray) -> bool:
    """Near enough. Otherwise a normal likelihood would blame outliers on the imputed cells."""
    if (n := len(residuals)) < _LEAST_ROWS // 2:
        return False
    kurtosis = np.mean((residuals - residuals.mean()) ** 4) / residuals.var() ** 2 - 3
    return abs(skewness(residuals)) < 0.4 + 2 * np.sqrt(6 / n) and kurtosis < 1 + 2 * np.sqrt(
        24 / n
    )
