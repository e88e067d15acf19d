"""One imputation step for each column, and the table that the steps work on.

That table is (lines, rows). Its lines are the encoded columns, the limits of censored columns and
the clusters' keys, which `MICE` provides; then the factors' scores, the rules' lines, one for an
outcome's linear predictor, and the clusters' lines, which `ImputationPlan.extended` adds.
"""

from dataclasses import dataclass, replace

import numpy as np

from gapwood.missing.censoring import inside
from gapwood.missing.clusters import Clusters
from gapwood.missing.conditionals import METHODS
from gapwood.missing.conditionals.base import Conditional
from gapwood.missing.design import COLUMN, Design
from gapwood.missing.mnar import Departure
from gapwood.missing.noise import Noise
from gapwood.missing.outcome import OutcomeModel
from gapwood.missing.profile import Profile
from gapwood.missing.rules import Cells, Rules
from gapwood.missing.screening import with_factors
from gapwood.missing.support import Support


@dataclass(frozen=True, slots=True)
class Step:
    """How one column is imputed. Terms are positions in `ImputationPlan.terms`."""

    column: int
    method: str
    own: range  # the terms that stand for this column
    predictors: np.ndarray  # the intercept first
    profile: Profile
    support: Support | None  # None leaves the model's values as they are
    departure: Departure | None
    outcome: int | None = None  # among the plan's: the column is its outcome or its covariate
    inverse: str | None = None  # see `Predicted`
    partner: int | None = None  # if so, just for the rows where that column follows from this one
    limits: int | None = None  # the first of a censored column's two lines

    @property
    def takes_classes(self) -> bool:
        return self.profile.categorical or METHODS[self.method].classifies

    def early(self) -> "Step":
        """Before the last sweep. A model that is fitted to imputed cells would repeat a shift."""
        return self if self.outcome is None else replace(self, departure=None)

    def draw(
        self, model: Conditional, rows: Design, noise: Noise, together: bool = False
    ) -> np.ndarray:
        """Imputed values. Only if the rows come `together` may one's value affect another's."""
        if self.departure is None:
            values = model.draw(rows, noise)
        else:
            values = self.departure.draw(model, rows, noise)
        if self.support is None:
            return values
        if together:
            self.support.share_excess(values)
        uniforms = noise.random(len(rows)) if self.support.discrete else 0
        return self.within_limits(self.support.conform(values, uniforms), rows.table, rows.rows)

    def expect(self, model: Conditional, rows: Design, noise: Noise) -> np.ndarray:
        if self.departure is None:
            values = model.expect(rows)
        else:
            values = self.departure.expect(model, rows, noise)
        return values if self.support is None else values.clip(self.support.low, self.support.high)

    def within_limits(self, values: np.ndarray, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.limits is None or self.support is None:
            return values
        return inside(values, table[self.limits : self.limits + 2, rows], self.support.step)


@dataclass(frozen=True, slots=True)
class ImputationPlan:
    terms: np.ndarray  # see gapwood.missing.design
    factors: np.ndarray  # see gapwood.missing.screening; their terms follow the columns'
    steps: tuple[Step, ...]  # in the order of visit: the fewest gaps first, sources before results
    censored: tuple[int, ...] = ()
    rules: Rules | None = None  # None if there are no rules, clusters or outcomes
    clusters: Clusters | None = None
    outcomes: tuple[OutcomeModel, ...] = ()

    @property
    def plain_terms(self) -> np.ndarray:
        """Those of the columns and the factors."""
        if self.rules is None:
            return self.terms
        return self.terms[self.terms[:, COLUMN] < self.rules.first_line]

    @property
    def is_linked(self) -> bool:
        """Whether imputing one cell can change others."""
        return bool(self.rules or self.clusters)

    def imputed_columns(self) -> list[int]:
        derived = [rule.column for rule in self.rules.derivations] if self.rules else []
        return list(dict.fromkeys([step.column for step in self.steps] + derived))

    def extended(self, table: np.ndarray) -> np.ndarray:
        """The table that the terms refer to, with the gaps filled that observed cells determine."""
        table = with_factors(table, self.terms, self.factors)
        if self.rules is None:
            return table
        observed = ~np.isnan(table[: self.rules.names.width])
        added = len(self.rules) + 1 + len(self.clusters or ())
        table = np.vstack([table, np.zeros((added, table.shape[1]))])
        if self.clusters:
            self.clusters.mark(table)
        self.rules.solve(table)
        if self.clusters:
            self.clusters.mark(table)
            self.clusters.average(table, list(range(len(observed))))
        self.rules.mark(table, observed)
        return table

    def is_per_cluster(self, step: Step) -> bool:
        return self.clusters is not None and step.column in self.clusters.constant

    def is_covariate(self, step: Step) -> bool:
        return step.outcome is not None and step.column not in self.outcomes[step.outcome].outcomes

    def predicting_columns(self, step: Step) -> list[int]:
        """The lines that a step reads; for a cluster mean, its column."""
        lines = set(self.terms[step.predictors[1:], COLUMN].astype(int).tolist())
        if self.clusters:
            means = enumerate(self.clusters.means[:, COLUMN], self.clusters.first_line + 1)
            lines |= {int(column) for line, column in means if line in lines}
        if step.outcome is not None and self.is_covariate(step):
            lines.update(self.outcomes[step.outcome].outcomes)
        for rule in self.rules.derivations if self.rules else ():
            lines.update(rule.sources if rule.column == step.column else ())
        return sorted(lines)

    def rows(self, table: np.ndarray, step: Step, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` rows in which the column may apply; of a constant one, one for a cluster."""
        if self.rules:
            chosen = chosen & ~self.rules.inapplicable(table, step.column)
        rows = chosen.nonzero()[0].astype(np.uint32)
        if self.clusters and self.is_per_cluster(step):
            return rows[np.unique(self.clusters.groups(table)[rows], return_index=True)[1]]
        return rows

    def gaps(self, table: np.ndarray, step: Step) -> np.ndarray:
        """The rows that a step imputes."""
        missing = np.isnan(table[step.column])
        if self.rules and self.rules.constrains(step.column):
            partners = self.rules.partners(table, step.column)
            others = [
                s.partner for s in self.steps if s.column == step.column and s.partner is not None
            ]
            missing &= (
                ~np.isin(partners, others) if step.partner is None else partners == step.partner
            )
        return self.rows(table, step, missing)

    def store(
        self, table: np.ndarray, step: Step, rows: np.ndarray, values: np.ndarray, first: int = 0
    ) -> None:
        """Write imputed values, and all that follows from them in the clusters from `first` on."""
        if self.clusters and self.is_per_cluster(step):
            rows, owners = self.clusters.members(table, rows)
            values = values[owners]
        table[step.column, rows] = values
        self.settle(table, [step.column], rows, first)

    def settle(
        self, table: np.ndarray, columns: list[int], rows: np.ndarray, first: int = 0
    ) -> None:
        if self.rules:
            cells = Cells(self.rules.names, table, rows)
            cells.changed = {j: cells[j] for j in columns}
            self.rules.settle(cells)
            cells.store()
            columns = list(cells.changed)
        if self.clusters:
            self.clusters.average(table, columns, first)
