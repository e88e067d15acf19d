"""The driver: one chain of sweeps over the training table, which gives one imputation.

This is fully conditional specification: van Buuren (2018), Flexible Imputation of Missing Data,
2nd edition, section 4.5.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapwood.compiled import kernel
from gapwood.missing.conditionals import FAMILIES, METHODS
from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.design import COLUMN, Design, ExpandedDesign, expand
from gapwood.missing.plan import ImputationPlan, Step
from gapwood.parallel import Progress

# One matrix of cross-products is kept up to date if the table is long and narrow enough to gain.
_LEAST_SHARED_ROWS, _MOST_SHARED_TERMS, _MOST_BLOCK_CELLS = 1000, 128, 30_000_000
_MOST_COMPLETE_ROWS = 20_000


class Visit(NamedTuple):
    """What every chain needs for one column, worked out once."""

    step: Step
    observed: np.ndarray
    gaps: np.ndarray
    values: np.ndarray
    predictors: np.ndarray
    terms: np.ndarray
    terms_with_target: np.ndarray | None

    def part_of(self, cross: np.ndarray | None) -> np.ndarray | None:
        """From all terms' cross-products, those of the predictors and a numeric column itself."""
        if cross is None or self.terms_with_target is None:
            return None
        used = np.append(self.predictors, self.step.own.start)
        return cross.take(used, axis=0).take(used, axis=1)


@dataclass
class Imputation:
    imputed: dict[int, np.ndarray]  # for each column with gaps, in the order of its rows
    models: list[Conditional]  # for each step of the plan; empty unless kept for new rows
    traces: np.ndarray  # (sweeps, columns with gaps, 2): mean and sd of the imputed values
    families: dict[int, list[str]]  # what "adaptive" chose at each sweep
    cross: np.ndarray | None  # of all terms in the completed table


class Chains:
    """Runs chains on a (columns, rows) table with NaN for gaps, which it leaves unchanged."""

    def __init__(self, table: np.ndarray, plan: ImputationPlan, prior_strength: float) -> None:
        self._table, self._plan, self._prior_strength = plan.extended(table), plan, prior_strength
        visits = [self._prepare(step) for step in plan.steps]
        self.visits = [visit for visit in visits if len(visit.gaps)]
        self._complete_columns = [visit for visit in visits if not len(visit.gaps)]
        self._first_visits = self._plan_first_sweep()
        self._block_cells = len(plan.terms) * max((len(v.gaps) for v in self.visits), default=0)
        self._shares_cross = (
            table.shape[1] >= _LEAST_SHARED_ROWS
            and len(plan.terms) <= _MOST_SHARED_TERMS
            and 0 < self._block_cells <= _MOST_BLOCK_CELLS
        )

    def run(
        self,
        rng: np.random.Generator,
        n_sweeps: int,
        keep_models: bool,
        keep_cross: bool,
        progress: Progress,
    ) -> Imputation:
        table = self._table.copy()
        for visit in self.visits:
            picks = (rng.random(len(visit.gaps)) * len(visit.values)).astype(np.intp)
            table[visit.step.column, visit.gaps] = visit.values[picks]
        whole = Design(table, np.arange(table.shape[1], dtype=np.uint32), self._plan.terms)
        shared = _SharedCross(whole, self._block_cells) if self._shares_cross else None

        traces = np.empty((n_sweeps, len(self.visits), 2))
        families: dict[int, list[str]]
        families = {v.step.column: [] for v in self.visits if v.step.method == "adaptive"}
        models: dict[int, Conditional] = {}
        for sweep in range(n_sweeps):
            for place, visit in enumerate(self.visits if sweep else self._first_visits):
                step, j = visit.step, visit.step.column
                if shared is None:
                    gaps, cross = Design(table, visit.gaps, visit.terms), None
                else:
                    gaps, cross = shared.take_out(visit)
                model = self._fit(table, visit, rng, models.get(j), cross)
                counted = step.profile.centre if step.profile.categorical else np.nan
                values = step.draw(model, gaps, rng, together=True)
                _store(table[j], visit.gaps, values, counted, traces[sweep, place])
                if shared is not None:
                    shared.put_back(visit)
                if j in families:
                    families[j].append(FAMILIES[type(model)])
                if visit is self.visits[place]:  # a model with fewer terms is no warm start
                    models[j] = model.compact()
                progress.advance(1)

        kept, whole_cross = [], whole.cross() if keep_cross else None
        if keep_models:
            for visit in self._complete_columns + self.visits:
                if visit.step.column not in models:
                    is_whole = len(visit.observed) == len(whole)
                    cross = visit.part_of(whole_cross if is_whole else None)
                    models[visit.step.column] = self._fit(table, visit, rng, None, cross).compact()
                progress.advance()
            kept = [models[step.column] for step in self._plan.steps]
        imputed = {v.step.column: table[v.step.column, v.gaps] for v in self.visits}
        return Imputation(imputed, kept, traces, families, whole_cross)

    def _fit(
        self,
        table: np.ndarray,
        visit: Visit,
        rng: np.random.Generator,
        previous: Conditional | None = None,
        cross: np.ndarray | None = None,
    ) -> Conditional:
        rows, step = Design(table, visit.observed, visit.terms), visit.step
        prior, terms = self._prior_strength, visit.terms_with_target
        data = ColumnVisit(rows, visit.values, step.profile, prior, previous, cross, terms)
        return METHODS[step.method].fit(data, rng)

    def _prepare(self, step: Step) -> Visit:
        cells = self._table[step.column]
        missing = np.isnan(cells)
        observed, gaps = (mask.nonzero()[0].astype(np.uint32) for mask in (~missing, missing))
        if not len(gaps) and len(observed) > _MOST_COMPLETE_ROWS:
            # A complete column's model serves only new rows, for which a sample is enough.
            # One row of each class is added, so that rare ones stay possible.
            sampled = np.random.default_rng(0).choice(observed, _MOST_COMPLETE_ROWS, replace=False)
            classifies = METHODS[step.method].classifies
            firsts = np.unique(cells, return_index=True)[1] if classifies else sampled
            observed = np.union1d(sampled, firsts).astype(np.uint32)
        return self._visit(step, observed, gaps, cells[observed], step.predictors)

    def _visit(
        self,
        step: Step,
        observed: np.ndarray,
        gaps: np.ndarray,
        values: np.ndarray,
        predictors: np.ndarray,
    ) -> Visit:
        terms, numeric = self._plan.terms, len(step.own) > 0 and not step.profile.categorical
        with_target = terms[[*predictors, step.own.start]] if numeric else None
        return Visit(step, observed, gaps, values, predictors, terms[predictors], with_target)

    def _plan_first_sweep(self) -> list[Visit]:
        """The first sweep skips predictors that hold only starting values in most of the gaps.

        Two close columns that are missing together would otherwise keep those values for ever.
        """
        waiting = np.zeros(len(self._table), bool)
        waiting[[visit.step.column for visit in self.visits]] = True
        firsts = []
        for visit in self.visits:
            waiting[visit.step.column] = False
            columns = visit.terms[1:, COLUMN].astype(np.intp)
            some = visit.gaps[:: len(visit.gaps) // 1000 + 1]
            shared = np.isnan(self._table[columns[:, None], some]).sum(axis=1)
            unready = waiting[columns] & (2 * shared > len(some))
            if unready.any():
                predictors = visit.predictors[np.append(True, ~unready)]
                visit = self._visit(*visit[:4], predictors)
            firsts.append(visit)
        return firsts


class _SharedCross:
    """The cross-products of all terms. A visit costs time only for the column's gaps."""

    def __init__(self, whole: Design, block_cells: int) -> None:
        self._table, self._terms, self._cross = whole.table, whole.terms, whole.cross()
        self._buffer = np.empty(block_cells)

    def take_out(self, visit: Visit) -> tuple[Design, np.ndarray | None]:
        """The design of the gaps, and the visit's cross-products over the other rows."""
        size = len(self._terms)
        self._block = block = self._buffer[: size * len(visit.gaps)].reshape(size, -1)
        expand(self._table, visit.gaps, self._terms, block)
        self._rest = self._cross - block @ block.T
        gaps = ExpandedDesign(self._table, visit.gaps, visit.terms, block, visit.predictors)
        # With few observed rows, summing them is cheaper and more exact than this difference.
        return gaps, visit.part_of(self._rest if len(visit.observed) >= len(visit.gaps) else None)

    def put_back(self, visit: Visit) -> None:
        own = slice(visit.step.own.start, visit.step.own.stop)
        expand(self._table, visit.gaps, self._terms[own], self._block[own])
        self._cross[own] = self._rest[own] + self._block[own] @ self._block.T
        self._cross[:, own] = self._cross[own].T


@kernel
def _store(
    cells: np.ndarray, rows: np.ndarray, values: np.ndarray, counted: float, trace: np.ndarray
) -> None:
    """Store the values, and trace their mean and sd; for a category, the share of `counted`."""
    origin = values[0] if np.isnan(counted) else 0.0
    total = squares = 0.0
    for i in range(len(rows)):
        cells[rows[i]] = values[i]
        traced = values[i] - origin if np.isnan(counted) else 1.0 * (values[i] == counted)
        total += traced
        squares += traced * traced
    mean = total / len(rows)
    trace[0], trace[1] = origin + mean, np.sqrt(max(squares / len(rows) - mean * mean, 0.0))
