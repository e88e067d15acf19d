"""Rows that come in clusters, such as a patient's visits.

A column that varies within clusters gets a random intercept, and the cluster means of its
predictors, without which chained equations disagree with a joint model: Enders, Mistler and Keller
(2016), Multilevel multiple imputation, Psychological Methods 21. The drawn intercepts are then one
more predictor, so that every conditional method can use them.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gapwood.missing.conditionals import ordinal
from gapwood.missing.conditionals.base import ColumnVisit, Conditional, Wrapper
from gapwood.missing.conditionals.boxcox import BoxCox
from gapwood.missing.design import COLUMN, Design
from gapwood.missing.noise import Noise
from gapwood.missing.profile import Profile
from gapwood.missing.regression import Fit, Sample, draw_fit
from gapwood.table.columns import level_name

MOST_EFFECTS = 8
_BY_CHANCE = 1e-3


@dataclass(frozen=True, slots=True)
class Clusters:
    """Its lines of the table are the rows' groups, each of `means`, and room for intercepts."""

    column: int
    key_line: int
    keys: np.ndarray  # of the training clusters, ascending: they are the first groups
    constant: tuple[int, ...]  # the columns with one value in each cluster
    means: np.ndarray  # the terms that are averaged
    first_line: int

    def __len__(self) -> int:
        return 1 + len(self.means) + MOST_EFFECTS

    @property
    def effect_line(self) -> int:
        return self.first_line + 1 + len(self.means)

    def groups(self, table: np.ndarray) -> np.ndarray:
        return table[self.first_line].astype(np.intp)

    def members(self, table: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All rows in the clusters of `rows`, and for each the place of its cluster among them."""
        groups = self.groups(table)
        places = np.full(groups.max() + 1, -1)
        places[groups[rows]] = np.arange(len(rows))
        members = np.flatnonzero(places[groups] >= 0).astype(np.uint32)
        return members, places[groups[members]]

    def mark(self, table: np.ndarray) -> None:
        """Number the clusters, and give their gaps in constant columns the observed value."""
        table[self.first_line] = groups = numbered(table[self.key_line], self.keys)
        for j in self.constant:
            gaps, known = np.isnan(table[j]), np.full(groups.max(initial=0) + 1, np.nan)
            np.fmax.at(known, groups, table[j])
            table[j, gaps] = known[groups[gaps]]

    def average(self, table: np.ndarray, columns: list[int], first_group: int = 0) -> None:
        """Renew the means of these columns, in the clusters from `first_group` on."""
        due = np.flatnonzero(np.isin(self.means[:, COLUMN], columns))
        rows = np.flatnonzero(table[self.first_line] >= first_group).astype(np.uint32)
        groups = self.groups(table)[rows]
        counts = np.bincount(groups)[groups]
        for m, line in zip(due, Design(table, rows, self.means[due]).matrix(), strict=True):
            table[self.first_line + 1 + m, rows] = np.bincount(groups, line)[groups] / counts

    def memory(self, table: np.ndarray) -> np.ndarray:
        """What new rows of a training cluster take from it: (constants and means, clusters)."""
        firsts = np.unique(self.groups(table), return_index=True)[1][: len(self.keys)]
        return table[np.ix_(self._remembered(), firsts)]

    def recall(self, table: np.ndarray, gaps: np.ndarray, memory: np.ndarray) -> None:
        groups = self.groups(table)
        for line, values in zip(self._remembered(), memory, strict=True):
            due = (groups < len(self.keys)) & (gaps[line] | (line > self.first_line))
            table[line, due] = values[groups[due]]

    def _remembered(self) -> np.ndarray:
        return np.array([*self.constant, *range(self.first_line + 1, self.effect_line)], np.intp)


def cluster_keys(labels: pd.Series) -> np.ndarray:
    """A number for each label that is the same in any table, and NaN for a gap."""
    codes, distinct = pd.factorize(labels)
    names = np.array([level_name(label) for label in distinct], object)
    return np.append(pd.util.hash_array(names) >> np.uint64(11), np.nan)[codes]


def numbered(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each row's place in `known`, or a later number. A row with no label is a cluster alone."""
    groups, is_new = known.searchsorted(keys), ~np.isin(keys, known)
    groups[is_new] = len(known) + np.unique(keys[is_new], return_inverse=True, equal_nan=False)[1]
    return groups


def is_constant(cells: np.ndarray, groups: np.ndarray) -> bool:
    """Whether each cluster's observed cells agree, and are too many to do so by chance."""
    observed = ~np.isnan(cells)
    cells, groups, last = cells[observed], groups[observed], np.empty(groups.max() + 1)
    last[groups] = cells
    if not len(cells) or (last[groups] != cells).any():
        return False
    sizes, shares = np.bincount(groups), np.unique(cells, return_counts=True)[1] / len(cells)
    repeats = np.unique(sizes[sizes > 1], return_counts=True)
    chances = [np.sum(shares**size) ** count for size, count in zip(*repeats, strict=True)]
    return bool(np.prod(chances) < _BY_CHANCE)


def n_effects(profile: Profile, method: str) -> int:
    """One intercept, or one for each of the commonest unordered classes."""
    is_nominal = profile.n_distinct > 2 and profile.categorical and method != "ordinal"
    return min(profile.n_distinct - 1, MOST_EFFECTS) if is_nominal else 1


@dataclass(slots=True)
class Clustered(Wrapper):
    """A model whose last terms are the intercepts of `fits`, in units of their sd."""

    clusters: Clusters
    fits: tuple[Fit, ...]
    classes: np.ndarray  # which `fits` are about, if the column holds unordered classes

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        self.write(rows)
        return self.model.draw(rows, noise)

    def expect(self, rows: Design) -> np.ndarray:
        self.write(rows)
        return self.model.expect(rows)

    def write(self, rows: Design) -> None:
        groups = self.clusters.groups(rows.table)[rows.rows]
        for line, fit in enumerate(self.fits, self.clusters.effect_line):
            rows.table[line, rows.rows] = fit.effects[groups] / fit.effect_sd

    def with_new_clusters(self, visit: ColumnVisit, uniforms: np.ndarray) -> "Clustered":
        """With intercepts for other clusters too, given the observed cells of `visit`."""
        rows, fits = visit.rows, []
        fixed = Design(rows.table, rows.rows, rows.terms[: -len(self.fits)])
        groups = self.clusters.groups(rows.table)[rows.rows]
        targets = _targets(visit, self.classes)
        for fit, y, own in zip(self.fits, targets, uniforms, strict=False):
            effects = fit.draw_effects(fixed.combine(fit.coefficients), y, groups, own)
            effects[: len(self.clusters.keys)] = fit.effects[: len(self.clusters.keys)]
            fits.append(replace(fit, effects=effects))
        return replace(self, fits=tuple(fits))


def draw_intercepts(
    visit: ColumnVisit, clusters: Clusters, last: Conditional | None, rng: np.random.Generator
) -> Clustered:
    """The intercepts for a visit, written into its table. The caller adds the model."""
    rows, profile = visit.rows, visit.profile
    count = int((rows.terms[:, COLUMN] >= clusters.effect_line).sum())
    matrix, groups = rows.matrix()[:-count], clusters.groups(rows.table)
    classes = np.empty(0)
    if profile.n_distinct == 2 or count > 1:
        distinct, counts = np.unique(visit.values, return_counts=True)
        classes = np.resize(distinct[np.argsort(-counts, kind="stable")], count)
    if isinstance(last, Clustered):
        classes = last.classes
    family, fits = "logistic" if profile.n_distinct == 2 else "linear", []
    for k, y in enumerate(_targets(visit, classes)):
        data = Sample(matrix, y, np.zeros(len(y)), groups[rows.rows], groups.max() + 1)
        fits.append(
            draw_fit(family, data, last.fits[k] if isinstance(last, Clustered) else None, rng)
        )
    clustered = Clustered(Conditional(), clusters, tuple(fits), classes)
    clustered.write(rows)
    return clustered


def _targets(visit: ColumnVisit, classes: np.ndarray) -> list[np.ndarray]:
    """What the intercepts are fitted to: indicators, ranks, or numbers on the model's scale."""
    if len(classes):
        return [1.0 * (visit.values == value) for value in classes]
    if visit.profile.order:
        return [ordinal.ranks(visit.profile, visit.values)]
    if isinstance(visit.previous, BoxCox):
        return [visit.previous.scale.latent(visit.values)]
    return [visit.standardised()]
