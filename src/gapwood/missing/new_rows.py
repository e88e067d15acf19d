"""Completing new rows with the stored models.

A row's result depends on that row alone. With clusters, it also depends on its cluster: on what
training saw of it, and on the new rows that share its label.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from gapwood.compiled import kernel
from gapwood.missing.clusters import MOST_EFFECTS, Clustered
from gapwood.missing.compatible import Compatible
from gapwood.missing.conditionals.base import (
    ColumnVisit,
    Conditional,
    Wrapper,
    commonest,
    innermost,
)
from gapwood.missing.conditionals.linear import eliminate, solve_upper
from gapwood.missing.design import CENTRE, COLUMN, FACTOR, Design
from gapwood.missing.noise import RowNoise, row_keys
from gapwood.missing.outcome import Predicted
from gapwood.missing.plan import ImputationPlan, Step
from gapwood.parallel import Progress, map_threads, row_blocks
from gapwood.table.columns import UNSEEN

MOST_JOINT_TERMS = 300
_STACKED_CELLS = 2**20


@dataclass(frozen=True)
class Completer:
    plan: ImputationPlan
    models: list[list[Conditional]]  # [imputation][step]
    precision: np.ndarray | None  # of the terms but the intercept, if there were rows enough
    n_sweeps: int
    seed: int
    memories: tuple[np.ndarray, ...] = ()  # for each imputation: see `Clusters.memory`

    def draw(
        self, table: np.ndarray, n_jobs: int | None, progress: Progress
    ) -> list[dict[int, np.ndarray]]:
        """For each imputation, the imputed values of each column of a (columns, rows) table."""
        return self._run(table, True, n_jobs, progress)

    def draw_many(
        self, table: np.ndarray, n_draws: int, n_jobs: int | None
    ) -> dict[int, np.ndarray]:
        """Each column's (draws, gaps) imputed values. The imputations' models take turns."""
        models = [self.models[draw % len(self.models)] for draw in range(n_draws)]
        draws = replace(self, models=models).draw(table, n_jobs, Progress())
        return {column: np.array([imputed[column] for imputed in draws]) for column in draws[0]}

    def draw_stacked(
        self, table: np.ndarray, n_draws: int, n_jobs: int | None
    ) -> dict[int, np.ndarray]:
        """Like `draw_many`, in far fewer calls: a model fills many copies of the rows at once."""
        if self.plan.clusters:  # a copy would join its row's cluster
            return self.draw_many(table, n_draws, n_jobs)
        used, parts = replace(self, models=self.models[:n_draws]), defaultdict(list)
        turns = np.arange(-(-n_draws // len(used.models)), dtype=np.uint64)
        for block in row_blocks(len(turns), max(_STACKED_CELLS // max(table.size, 1), 1)):
            runs = used._run(table, True, n_jobs, Progress(), copies := turns[block])
            for column in runs[0]:
                drawn = np.stack([run[column].reshape(len(copies), -1) for run in runs], axis=1)
                parts[column].append(drawn.reshape(-1, drawn.shape[2]))
        return {column: np.concatenate(own)[:n_draws] for column, own in parts.items()}

    def expect(
        self, table: np.ndarray, n_jobs: int | None, progress: Progress
    ) -> dict[int, np.ndarray]:
        """The mean of the chains' point imputations; for classes, the commonest of them."""
        plan, chains, imputed = self.plan, self._run(table, False, n_jobs, progress), {}
        for step in plan.steps:
            if step.column in chains[0]:
                points = np.array([chain[step.column] for chain in chains])
                if plan.rules:  # a cell may apply in only some of the chains
                    some = np.nan_to_num(np.fmax.reduce(points), nan=step.profile.centre)
                    points = np.where(np.isnan(points), some, points)
                if step.takes_classes:
                    values = commonest(points)
                else:
                    values = points[0] + sum(points - points[0]) / len(points)
                values = step.support.conform(values) if step.support else values
                imputed[step.column] = step.within_limits(
                    values, table, np.isnan(table[step.column])
                )
        if not plan.rules:
            return imputed
        completed = plan.extended(table)
        for j, values in imputed.items():
            completed[j, np.isnan(table[j])] = values
        plan.settle(completed, list(chains[0]), np.arange(table.shape[1]))
        return {j: completed[j, np.isnan(table[j])] for j in chains[0]}

    def _run(
        self,
        table: np.ndarray,
        at_random: bool,
        n_jobs: int | None,
        progress: Progress,
        copies: np.ndarray | None = None,
    ) -> list[dict[int, np.ndarray]]:
        plan, clusters = self.plan, self.plan.clusters
        if clusters is None:
            table = table.compress(np.isnan(table).any(axis=0), axis=1)
        keys = shared_keys = row_keys(table, self.seed)
        if copies is not None:  # each has its own number, and so its own noise
            table, keys = np.tile(table, len(copies)), (copies[:, None] + keys).ravel()
        missing = {j: gaps for j in plan.imputed_columns() if (gaps := np.isnan(table[j])).any()}
        table, visits, n_known = plan.extended(table), [], len(clusters.keys) if clusters else 0
        if clusters:
            labels = table[[clusters.key_line]]
            shared_keys = np.where(np.isnan(labels[0]), keys, row_keys(labels, self.seed))
            is_new = clusters.groups(table) >= n_known
            group_keys = np.zeros(clusters.groups(table).max(initial=n_known - 1) + 1, np.uint64)
            group_keys[clusters.groups(table)] = shared_keys
        for place, step in enumerate(plan.steps):
            gaps, own_keys = plan.gaps(table, step), keys
            if plan.is_per_cluster(step):
                gaps, own_keys = gaps[is_new[gaps]], shared_keys
            if len(gaps):
                visits.append((place, step, gaps, plan.terms[step.predictors], own_keys[gaps]))
        # A row with one gap has fixed predictors, so only its last sweep counts, unless its draws
        # are steps of a Markov chain.
        n_gaps = np.isnan(table[list(missing)]).sum(axis=0) + (clusters is not None)
        early = [
            (place, step.early(), gaps[several], terms, gap_keys[several])
            for place, step, gaps, terms, gap_keys in visits
            if (several := n_gaps[gaps] + (at_random and plan.is_covariate(step)) > 1).any()
        ]
        sweeps = [*[early] * (self.n_sweeps - 1), visits]
        n_visits = sum(map(len, sweeps))
        streams = (self.n_sweeps + 1) * len(plan.steps)

        def run(imputation: int) -> dict[int, np.ndarray]:
            noise = RowNoise(keys, imputation * streams) if at_random else None
            completed = self._start(table, noise)
            if clusters:
                memory = self.memories[imputation % len(self.memories)]
                clusters.recall(completed, np.isnan(table), memory)
            plan.settle(completed, list(missing), np.arange(table.shape[1]), n_known)
            for sweep, due in enumerate(sweeps, 1):
                for place, step, gaps, terms, gap_keys in due:
                    stream = imputation * streams + sweep * len(plan.steps) + place
                    impute = step.draw if at_random else step.expect
                    model, rows = self.models[imputation][place], Design(completed, gaps, terms)
                    if clusters and is_new[gaps].any():
                        # The same at every sweep, so that the intercepts stay put.
                        noise = RowNoise(~group_keys, imputation) if at_random else None
                        model = self._extended(model, step, table, completed, noise)
                    values = impute(model, rows, RowNoise(gap_keys, stream))
                    plan.store(completed, step, gaps, values, n_known)
                    progress.advance(1 / n_visits)
            return {j: completed[j, gaps] for j, gaps in missing.items()}

        return map_threads(run, range(len(self.models)), n_jobs)

    def _extended(
        self,
        model: Conditional,
        step: Step,
        table: np.ndarray,
        completed: np.ndarray,
        noise: RowNoise | None,
    ) -> Conditional:
        """With intercepts for the clusters that training did not hold."""
        if not isinstance(model, Wrapper):
            return model
        assert self.plan.clusters
        count = int(self.plan.clusters.groups(table).max()) + 1

        def uniforms(owner: int) -> np.ndarray:
            own = noise and noise.branch(owner)
            lines = [
                own.random(count) if own else np.full(count, np.nan)
                for _ in range(2 * MOST_EFFECTS)
            ]
            return np.reshape(lines, (MOST_EFFECTS, 2, count))

        model = replace(model, model=self._extended(model.model, step, table, completed, noise))
        if isinstance(model, Clustered):
            rows = self.plan.rows(table, step, ~np.isnan(table[step.column]))
            observed = Design(completed, rows, self.plan.terms[step.predictors])
            visit = ColumnVisit(
                observed, table[step.column, rows], step.profile, 1.0, innermost(model)
            )
            return model.with_new_clusters(visit, uniforms(step.column))
        if isinstance(model, Compatible | Predicted) and (outcome := model.outcome) and model.fit:
            rows = np.flatnonzero(~np.isnan(table[list(outcome.outcomes)]).any(axis=0))
            own = uniforms(len(table) + outcome.outcomes[0])[0]
            fit = outcome.with_new_clusters(model.fit, completed, rows.astype(np.uint32), own)
            return replace(model, fit=fit)
        return model

    def _start(self, table: np.ndarray, noise: RowNoise | None) -> np.ndarray:
        """Starting values: numbers from a joint normal model, categories as an average row.

        Sweeps alone would hardly move two close columns that are missing together.
        """
        completed, terms = table.copy(), self.plan.plain_terms[1:]
        for step in self.plan.steps:
            start = UNSEEN if step.profile.categorical else step.profile.centre
            completed[step.column, np.isnan(table[step.column])] = start
        if self.precision is None:
            return completed
        columns, n = terms[:, COLUMN].astype(np.intp), table.shape[1]
        unknown = np.isnan(table)[columns]
        numbers = [s for s in self.plan.steps if s.own and not s.profile.categorical]
        for part, matrix in Design(completed, np.arange(n, dtype=np.uint32), terms).chunks():
            mask = np.ascontiguousarray(unknown[:, part])
            normals = np.zeros(matrix.shape)
            if noise is not None:
                some = noise.of_rows(part)
                normals[mask] = ndtri(np.array([some.random(matrix.shape[1]) for _ in terms])[mask])
            _condition(matrix, mask, self.precision, normals)
            for step in numbers:
                t = step.own.start - 1
                values = terms[t, CENTRE] + matrix[t, mask[t]] / terms[t, FACTOR]
                completed[step.column, part][mask[t]] = values
        for step in (step for step in numbers if self.plan.rules is not None and step.support):
            # Expressions such as log(x) need possible values.
            gaps = np.isnan(table[step.column])
            values = completed[step.column, gaps].clip(
                step.profile.support.low, step.profile.support.high
            )
            completed[step.column, gaps] = step.within_limits(values, table, gaps)
        return completed


def joint_precision(crosses: list[np.ndarray]) -> np.ndarray:
    """The inverse covariance of the terms but the intercept, over the completed tables."""
    moments = np.sum(crosses, axis=0) / sum(cross[0, 0] for cross in crosses)
    return np.linalg.inv(moments[1:, 1:] + 1e-6 * np.eye(len(moments) - 1))


@kernel
def _condition(
    matrix: np.ndarray, unknown: np.ndarray, precision: np.ndarray, normals: np.ndarray
) -> None:
    """Replace each row's unknown terms, which hold 0, by a draw given its known ones."""
    size = len(precision)
    which, space = np.empty(size, np.int64), np.empty((size + 1) ** 2)
    solution = np.empty(size)
    for i in range(matrix.shape[1]):
        count = 0
        for t in range(size):
            if unknown[t, i]:
                which[count] = t
                count += 1
        upper = space[: (count + 1) ** 2].reshape(count + 1, count + 1)
        upper[count, count] = 0.0
        for a in range(count):
            for b in range(a, count):
                upper[a, b] = precision[which[a], which[b]]
            pull = 0.0
            for t in range(size):
                pull -= precision[which[a], t] * matrix[t, i]
            upper[a, count] = pull
        eliminate(upper, count, 1e-12)
        for a in range(count):
            solution[a] = upper[a, count] + normals[which[a], i]
        solve_upper(upper, solution[:count])
        for a in range(count):
            matrix[which[a], i] = solution[a]
