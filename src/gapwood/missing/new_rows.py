"""Completing new rows with the stored models. A row's result depends on that row alone."""

from dataclasses import dataclass, replace

import numpy as np

from gapwood.compiled import kernel
from gapwood.missing.conditionals.base import Conditional, commonest
from gapwood.missing.conditionals.linear import eliminate, solve_upper
from gapwood.missing.design import CENTRE, COLUMN, FACTOR, Design
from gapwood.missing.noise import RowNoise, row_keys
from gapwood.missing.plan import ImputationPlan
from gapwood.parallel import Progress, map_threads
from gapwood.table.columns import UNSEEN

MOST_JOINT_TERMS = 300


@dataclass(frozen=True)
class Completer:
    plan: ImputationPlan
    models: list[list[Conditional]]  # [imputation][step]
    precision: np.ndarray | None  # of the terms but the intercept, if there were rows enough
    n_sweeps: int
    seed: int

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

    def expect(
        self, table: np.ndarray, n_jobs: int | None, progress: Progress
    ) -> dict[int, np.ndarray]:
        """The mean of the chains' point imputations; for classes, the commonest of them."""
        chains, imputed = self._run(table, False, n_jobs, progress), {}
        for step in self.plan.steps:
            if step.column in chains[0]:
                points = np.array([chain[step.column] for chain in chains])
                if step.takes_classes:
                    values = commonest(points)
                else:
                    values = points[0] + sum(points - points[0]) / len(points)
                imputed[step.column] = step.support.conform(values) if step.support else values
        return imputed

    def _run(
        self, table: np.ndarray, at_random: bool, n_jobs: int | None, progress: Progress
    ) -> list[dict[int, np.ndarray]]:
        table = table.compress(np.isnan(table).any(axis=0), axis=1)
        keys = row_keys(table, self.seed)
        table, visits = self.plan.extended(table), []
        for place, step in enumerate(self.plan.steps):
            gaps = np.isnan(table[step.column]).nonzero()[0].astype(np.uint32)
            if len(gaps):
                visits.append((place, step, gaps, self.plan.terms[step.predictors], keys[gaps]))
        # A row with one gap has fixed predictors, so only its last sweep counts.
        n_gaps = np.isnan(table[[step.column for step in self.plan.steps]]).sum(axis=0)
        early = [
            (place, step, gaps[several], terms, gap_keys[several])
            for place, step, gaps, terms, gap_keys in visits
            if (several := n_gaps[gaps] > 1).any()
        ]
        sweeps = [*[early] * (self.n_sweeps - 1), visits]
        n_visits = sum(map(len, sweeps))
        streams = (self.n_sweeps + 1) * len(self.plan.steps)

        def run(imputation: int) -> dict[int, np.ndarray]:
            completed = self._start(
                table, RowNoise(keys, imputation * streams) if at_random else None
            )
            for sweep, due in enumerate(sweeps, 1):
                for place, step, gaps, terms, gap_keys in due:
                    stream = imputation * streams + sweep * len(self.plan.steps) + place
                    impute = step.draw if at_random else step.expect
                    model, rows = self.models[imputation][place], Design(completed, gaps, terms)
                    completed[step.column, gaps] = impute(model, rows, RowNoise(gap_keys, stream))
                    progress.advance(1 / n_visits)
            return {step.column: completed[step.column, gaps] for _, step, gaps, _, _ in visits}

        return map_threads(run, range(len(self.models)), n_jobs)

    def _start(self, table: np.ndarray, noise: RowNoise | None) -> np.ndarray:
        """Starting values: numbers from a joint normal model, categories as an average row.

        Sweeps alone would hardly move two close columns that are missing together.
        """
        completed, terms = table.copy(), self.plan.terms[1:]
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
                normals = np.array([some.standard_normal(matrix.shape[1]) for _ in terms])
            _condition(matrix, mask, self.precision, normals)
            for step in numbers:
                t = step.own.start - 1
                values = terms[t, CENTRE] + matrix[t, mask[t]] / terms[t, FACTOR]
                completed[step.column, part][mask[t]] = values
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
