"""The driver: one chain of sweeps over the training table, which gives one imputation.

This is fully conditional specification: van Buuren (2018), Flexible Imputation of Missing Data,
2nd edition, section 4.5.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gapwood.compiled import lean_kernel
from gapwood.missing.censoring import is_censored
from gapwood.missing.clusters import draw_intercepts
from gapwood.missing.compatible import Compatible
from gapwood.missing.conditionals import FAMILIES, METHODS
from gapwood.missing.conditionals.base import ColumnVisit, Conditional, innermost
from gapwood.missing.design import COLUMN, Design, ExpandedDesign, expand
from gapwood.missing.outcome import Predicted
from gapwood.missing.plan import ImputationPlan, Step
from gapwood.missing.regression import Fit
from gapwood.parallel import Progress

# One matrix of cross-products is kept up to date if the table is long and narrow enough to gain.
_LEAST_SHARED_ROWS, _MOST_SHARED_TERMS, _MOST_BLOCK_CELLS = 1000, 128, 30_000_000
_MOST_COMPLETE_ROWS = 20_000
_MOST_REPEATS = 10


class Visit(NamedTuple):
    """What every chain needs for one column, worked out once."""

    place: int  # of the step in the plan
    step: Step
    observed: np.ndarray  # the rows to fit to: for a covariate of an outcome, the gaps too
    gaps: np.ndarray
    values: np.ndarray  # in `observed`, with NaN where they change
    predictors: np.ndarray
    terms: np.ndarray
    terms_with_target: np.ndarray | None

    def part_of(self, cross: np.ndarray | None) -> np.ndarray | None:
        """From all terms' cross-products, those of the predictors and a numeric column itself."""
        if cross is None or self.terms_with_target is None or self.predictors.max() >= len(cross):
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
    memory: np.ndarray | None  # (Clusters.remembered, clusters)


@dataclass
class _State:
    """What one chain changes."""

    table: np.ndarray
    rng: np.random.Generator
    models: dict[int, Conditional] = field(default_factory=dict)  # by place
    fits: dict[int, Fit] = field(default_factory=dict)  # by outcome
    fresh: set[int] = field(default_factory=set)  # the fits that need no new draw yet


class Chains:
    """Runs chains on a (columns, rows) table with NaN for gaps, which it leaves unchanged."""

    def __init__(self, table: np.ndarray, plan: ImputationPlan, prior_strength: float) -> None:
        self._table, self._plan, self._prior_strength = plan.extended(table), plan, prior_strength
        self._missing = {j: np.isnan(table[j]) for j in plan.imputed_columns()}
        self._missing = {j: gaps.nonzero()[0] for j, gaps in self._missing.items() if gaps.any()}
        visits = [self._prepare(place, step) for place, step in enumerate(plan.steps)]
        self.visits = [visit for visit in visits if len(visit.gaps)]
        self._complete_columns = [visit for visit in visits if not len(visit.gaps)]
        self._first_visits = self._plan_first_sweep()
        self._outcome_rows = [
            np.flatnonzero(np.all([self._informs(j) for j in outcome.outcomes], axis=0))
            for outcome in plan.outcomes
        ]
        size = len(plan.plain_terms)
        self._block_cells = size * max((len(visit.gaps) for visit in self.visits), default=0)
        self._shares_cross = (
            table.shape[1] >= _LEAST_SHARED_ROWS
            and size <= _MOST_SHARED_TERMS
            and 0 < self._block_cells <= _MOST_BLOCK_CELLS
            and not (plan.is_linked or plan.censored)
        )

    def run(
        self,
        rng: np.random.Generator,
        n_sweeps: int,
        keep_models: bool,
        keep_cross: bool,
        progress: Progress,
    ) -> Imputation:
        plan, table = self._plan, self._table.copy()
        state, everyone = _State(table, rng), np.arange(table.shape[1], dtype=np.uint32)
        for visit in self.visits:
            known = visit.values[~np.isnan(visit.values)]
            picks = (rng.random(len(visit.gaps)) * len(known)).astype(np.intp)
            values = visit.step.within_limits(known[picks], table, visit.gaps)
            plan.store(table, visit.step, visit.gaps, values)
        plan.settle(table, list(self._missing), everyone)
        whole = Design(table, everyone, plan.plain_terms)
        shared = _SharedCross(whole, self._block_cells) if self._shares_cross else None

        traces = np.empty((n_sweeps, len(self.visits), 2))
        families: dict[int, list[str]]
        families = {v.step.column: [] for v in self.visits if v.step.method == "adaptive"}
        # An outcome's regression needs sensible values to start from, which cost one more sweep.
        first = -1 if plan.outcomes else 0
        for sweep in range(first, n_sweeps):
            state.fresh.clear()
            for place, visit in enumerate(self.visits if sweep > first else self._first_visits):
                step, is_last = visit.step, sweep == n_sweeps - 1
                for left in reversed(range(self._repeats(table, visit))):
                    due = step if is_last and not left else step.early()
                    model = self._visit_once(state, visit, due, shared, traces[sweep, place])
                    if left:
                        state.models[visit.place] = model
                        state.fresh.clear()
                if step.column in families and sweep >= 0 and step.partner is None:
                    families[step.column].append(FAMILIES[type(innermost(model))])
                # A model with fewer terms is no warm start, but a censored column's scale is.
                if visit is self.visits[place] or (step.limits is not None and not plan.clusters):
                    state.models[visit.place] = model.compact()
                progress.advance(float(sweep >= 0))

        kept, whole_cross, memory = [], whole.cross() if keep_cross else None, None
        if keep_models:
            for visit in self._complete_columns + self.visits:
                if visit.place not in state.models:
                    is_whole = len(visit.observed) == len(whole)
                    cross = visit.part_of(whole_cross if is_whole else None)
                    state.models[visit.place] = self._fit(state, visit, cross).compact()
                progress.advance()
            kept = [state.models[place] for place in range(len(plan.steps))]
            memory = plan.clusters.memory(table) if plan.clusters else None
        imputed = {j: table[j, gaps] for j, gaps in self._missing.items()}
        return Imputation(imputed, kept, traces, families, whole_cross, memory)

    def _repeats(self, table: np.ndarray, visit: Visit) -> int:
        """A model that is fitted to imputed cells moves slowly if they hold most of the spread."""
        if not self._plan.is_covariate(visit.step):
            return 1
        cells = table[visit.step.column]
        share = len(visit.gaps) / len(visit.observed)
        if not visit.step.profile.categorical:
            profile, outcome = visit.step.profile, self._plan.outcomes[visit.step.outcome or 0]
            squares = np.nan_to_num((cells - profile.centre) / profile.scale) ** 2
            texts = {factor.text for term in outcome.products for factor in term}
            if any(visit.step.column in outcome.names.columns(text) for text in texts):
                squares *= squares  # a curve rests on the tails even more than a line does
            share = squares[visit.gaps].sum() / (squares[visit.observed].sum() or 1.0)
        odds = share / max(1 - share, 0.01)
        return min(int(1.5 * odds**2) + 1, _MOST_REPEATS)

    def _visit_once(
        self,
        state: _State,
        visit: Visit,
        step: Step,
        shared: "_SharedCross | None",
        trace: np.ndarray,
    ) -> Conditional:
        table, rows = state.table, visit.gaps
        gaps, cross = shared.take_out(visit) if shared else (Design(table, rows, visit.terms), None)
        model = self._fit(state, visit, cross)
        values = step.draw(model, gaps, state.rng, together=True)
        if self._plan.is_linked:
            self._plan.store(table, step, rows, values)
            rows = rows[~np.isnan(table[step.column, rows])]
            values = table[step.column, rows]
        counted = step.profile.centre if step.profile.categorical else np.nan
        trace[:] = np.nan
        if len(rows):
            _store(table[step.column], rows, values, counted, trace)
        if shared:
            shared.put_back(visit)
        return model

    def _fit(self, state: _State, visit: Visit, cross: np.ndarray | None) -> Conditional:
        """The column's own model, inside what its outcome, its rules and its clusters add."""
        plan, step, table = self._plan, visit.step, state.table
        outcome = None if step.outcome is None else plan.outcomes[step.outcome]
        fit = None if step.outcome is None else self._outcome_fit(state, step.outcome)
        last, rows, values = state.models.get(visit.place), visit.observed, visit.values
        is_covariate, censored = plan.is_covariate(step), None
        if is_covariate or step.limits is not None:
            rows = rows[~np.isnan(table[step.column].take(rows))]
            values = table[step.column].take(rows)
            censored = None if is_covariate else np.isnan(self._table[step.column, rows])
        design, previous = Design(table, rows, visit.terms), innermost(last)
        data = ColumnVisit(design, values, step.profile, self._prior_strength, previous, cross)
        data.terms_with_target = visit.terms_with_target
        data.limits, data.censored = step.limits, censored
        clustered = None
        if outcome and fit and step.inverse:
            model = outcome.distribution(fit, data.rows, step.column)
        else:
            if outcome and fit and not is_covariate:
                outcome.write(fit, data.rows)
            if plan.clusters and visit.terms[-1, COLUMN] >= plan.clusters.effect_line:
                clustered = draw_intercepts(data, plan.clusters, last, state.rng)
            model = METHODS[step.method].fit(data, state.rng)
        if outcome and fit and not is_covariate:
            model, outcome, fit = Predicted(model, outcome, fit, step.inverse), None, None
        if plan.rules is not None and (is_covariate or plan.rules.constrains(step.column)):
            model = Compatible(
                model, step.column, plan.rules, outcome, fit, plan.is_per_cluster(step)
            )
        if is_covariate and plan.is_per_cluster(step):
            state.fresh.clear()  # its draw moves the intercepts
        return replace(clustered, model=model) if clustered else model

    def _outcome_fit(self, state: _State, place: int) -> Fit:
        """Drawn once a sweep."""
        if place not in state.fresh:
            rows, last = self._outcome_rows[place].astype(np.uint32), state.fits.get(place)
            state.fits[place] = self._plan.outcomes[place].draw_fit(
                state.table, rows, last, state.rng
            )
            state.fresh.add(place)
        return state.fits[place]

    def _informs(self, j: int) -> np.ndarray:
        """The rows in which a column is observed or censored."""
        known = ~np.isnan(self._table[j])
        for step in self._plan.steps if j in self._plan.censored else ():
            if step.column == j and step.limits is not None:
                known |= is_censored(self._table[step.limits : step.limits + 2])
        return known

    def _prepare(self, place: int, step: Step) -> Visit:
        plan, cells = self._plan, self._table[step.column]
        fitted = self._informs(step.column) | plan.is_covariate(step)
        observed, gaps = plan.rows(self._table, step, fitted), plan.gaps(self._table, step)
        if len(observed) > _MOST_COMPLETE_ROWS and not np.isnan(cells).any():
            # A complete column's model serves only new rows, for which a sample is enough.
            # One row of each class is added, so that rare ones stay possible.
            sampled = np.random.default_rng(0).choice(observed, _MOST_COMPLETE_ROWS, replace=False)
            classifies = METHODS[step.method].classifies
            firsts = np.unique(cells, return_index=True)[1] if classifies else sampled
            observed = np.union1d(sampled, firsts).astype(np.uint32)
        return self._visit(place, step, observed, gaps, step.predictors)

    def _visit(
        self, place: int, step: Step, observed: np.ndarray, gaps: np.ndarray, predictors: np.ndarray
    ) -> Visit:
        terms, numeric = self._plan.terms, len(step.own) > 0 and not step.profile.categorical
        with_target = terms[[*predictors, step.own.start]] if numeric else None
        values = self._table[step.column, observed]
        return Visit(
            place, step, observed, gaps, values, predictors, terms[predictors], with_target
        )

    def _plan_first_sweep(self) -> list[Visit]:
        """The first sweep skips predictors that hold only starting values in most of the gaps.

        Two close columns that are missing together would otherwise keep those values for ever.
        """
        waiting = np.zeros(len(self._table), bool)
        waiting[[visit.step.column for visit in self.visits]] = True
        firsts = []
        for visit in self.visits:
            visit = visit if visit.step.outcome is None else self._without_outcome(visit)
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

    def _without_outcome(self, visit: Visit) -> Visit:
        """An ordinary visit, in which a covariate has the outcome among its predictors."""
        plan, step = self._plan, visit.step
        assert step.outcome is not None
        outcome, lines = plan.outcomes[step.outcome], plan.terms[:, COLUMN]
        predictors = step.predictors[lines[step.predictors] != outcome.line]
        if plan.is_covariate(step):
            predictors = np.union1d(predictors, np.flatnonzero(np.isin(lines, outcome.outcomes)))
        method = "local" if step.method == "boxcox" and step.limits is None else step.method
        step = replace(step, method=method, departure=None, outcome=None, inverse=None)
        observed = plan.rows(self._table, step, self._informs(step.column))
        return self._visit(visit.place, step, observed, visit.gaps, predictors)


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
        gaps: Design = Design(self._table, visit.gaps, visit.terms)
        if visit.step.outcome is not None:
            is_whole = len(visit.observed) == self._table.shape[1]
            return gaps, visit.part_of(self._cross if is_whole else None)
        gaps = ExpandedDesign(self._table, visit.gaps, visit.terms, block, visit.predictors)
        # With few observed rows, summing them is cheaper and more exact than this difference.
        return gaps, visit.part_of(self._rest if len(visit.observed) >= len(visit.gaps) else None)

    def put_back(self, visit: Visit) -> None:
        own = slice(visit.step.own.start, visit.step.own.stop)
        expand(self._table, visit.gaps, self._terms[own], self._block[own])
        self._cross[own] = self._rest[own] + self._block[own] @ self._block.T
        self._cross[:, own] = self._cross[own].T


@lean_kernel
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
