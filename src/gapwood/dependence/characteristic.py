"""The characteristic matrix: the best normalised information of each shape of grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapwood.dependence.grids import arrange, log_table, score_grids
from gapwood.dependence.ranks import Ranked, in_order, shared_rows
from gapwood.parallel import Progress, map_threads, progress_bar, thread_count
from gapwood.settings import check_choice, check_number

MAX_CELLS = 2_000
MAX_CLUMPS = 15_000
_ROWS_WORTH_THREADS = 5_000
_TASKS_A_THREAD = 8


@dataclass(frozen=True)
class Grids:
    """Which grids are searched: those with at most max(n ** alpha, 4) cells."""

    estimator: str = "approx"
    alpha: float = 0.6
    clumps: float = 15
    statistic: str = "mic"

    def __post_init__(self) -> None:
        check_choice("estimator", self.estimator, ("approx", "e"))
        check_choice("statistic", self.statistic, ("mic", "tic"))
        check_number("clumps", self.clumps, above=0)
        if check_number("alpha", self.alpha, above=0) > 1:
            raise ValueError(f"alpha must be above 0 and at most 1, not {self.alpha!r}.")

    def widths(self, n_rows: int) -> np.ndarray:
        """The most columns that a grid of 2, 3, ... rows may have. Refuses too large a search."""
        cells = int(max(n_rows**self.alpha, 4))
        if cells > MAX_CELLS or self.clumps * (cells // 2) > MAX_CLUMPS:
            raise ValueError(
                f"{n_rows:,} rows with alpha={self.alpha:g} and clumps={self.clumps:g} need grids "
                f"of {cells:,} cells on {self.clumps * (cells // 2):,.0f} clumps; the limits are "
                f"{MAX_CELLS:,} and {MAX_CLUMPS:,}. Lower alpha or clumps, or sample the rows."
            )
        return cells // np.arange(2, cells // 2 + 1)

    def matrix(self, x: Ranked, y: Ranked, n_jobs: int | None = 1) -> np.ndarray:
        """[i, j]: y in i parts and x in j, and 0 for a grid not searched. Takes complete rows."""
        x_ranks, y_ranks = in_order(x, y)
        widths = self.widths(len(x_ranks))
        heights = np.arange(2, len(widths) + 2)
        max_clumps = np.maximum((self.clumps * widths).astype(np.int64), 1)
        # MICe cuts the axis with more parts evenly, and x where both have as many.
        limits = (
            (np.minimum(widths, heights - 1), np.minimum(widths, heights))
            if self.estimator == "e"
            else (widths, widths)
        )
        sides = arrange(x_ranks, y_ranks), arrange(y_ranks, x_ranks)
        m_log_m = log_table(len(x_ranks))
        scores = np.zeros((2, heights[-1] + 1, heights[-1] + 1))

        def score(task: tuple[slice, int]) -> None:
            part, side = task
            plan = heights[part], limits[side][part], max_clumps[part]
            score_grids(sides[side], *plan, m_log_m, scores[side])

        if len(x_ranks) < _ROWS_WORTH_THREADS:
            parts, n_jobs = [slice(None)], 1
        else:  # the first heights cost the most
            parts = [slice(i, i + 1) for i in range(len(heights))]
        map_threads(score, [(part, side) for part in parts for side in (0, 1)], n_jobs)
        return np.maximum(scores[0], scores[1].T)

    def measure(self, x: Ranked, y: Ranked, n_jobs: int | None = 1, min_rows: int = 2) -> float:
        """The statistic on the rows that have both values, or NaN if there are too few."""
        x, y = shared_rows(x, y)
        if len(x.ranks) < min_rows:
            return np.nan
        matrix = self.matrix(x, y, n_jobs)
        return float(matrix.max() if self.statistic == "mic" else matrix.sum())

    def measure_pairs(
        self,
        columns: Sequence[Ranked],
        pairs: Any,
        n_jobs: int | None,
        min_rows: int = 2,
        show: bool | None = False,
    ) -> np.ndarray:
        """`measure` of each pair of positions in `columns`."""
        values = np.empty(len(pairs))

        def measure_batch(tasks: np.ndarray, progress: Progress) -> None:
            for task in tasks:
                first, second = pairs[task]
                values[task] = self.measure(columns[first], columns[second], 1, min_rows)
                progress.advance(1)

        batches = np.array_split(np.arange(len(pairs)), _TASKS_A_THREAD * thread_count(n_jobs))
        with progress_bar(len(pairs), self.statistic.upper(), show) as progress:
            map_threads(lambda tasks: measure_batch(tasks, progress), batches, n_jobs)
        return values
