"""The Dirichlet posterior of a graph's tables, also from rows with unobserved cells."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import gammaln

from gapwood.bayesnet.elimination import LEAST_PROBABILITY, draw_gaps
from gapwood.bayesnet.graph import UNOBSERVED, Graph, count_states
from gapwood.parallel import map_threads

_PRIOR_ROWS = 2.0 ** np.arange(1, 8)
_BLOCK_ROWS = 4096
_FEWEST_SWEEPS, _MOST_SWEEPS, _SWEPT_ROWS = 20, 100, 500_000
_SWEEPS_TO_COMPLETE = 3


class TableSampler:
    """For `states` of (nodes, rows). Tables lie end to end, as `Graph.layout` says.

    With unobserved cells it is Tanner and Wong's data augmentation: draw the cells given the
    tables, then the tables given the cells. It starts from the rows that observe each family.
    """

    def __init__(
        self,
        graph: Graph,
        states: np.ndarray,
        prior_rows: float | None,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        self.graph, self.states, self.rng, self.n_jobs = graph, states, rng, n_jobs
        self.layout = graph.layout()
        self.has_gap = (states == UNOBSERVED).any(axis=0)
        available = self._count(states)
        self.prior = np.concatenate(
            [
                dirichlet_prior(counts, np.bincount(own[own >= 0], minlength=size), prior_rows)
                for counts, own, size in zip(available, states, graph.sizes, strict=True)
            ],
            axis=None,
        )
        self.start = self.prior + np.concatenate(available, axis=None)

    def posterior(self, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean tables as (cells, 1), and draws as (cells, draws)."""
        if not self.has_gap.any():
            return self._normalise(self.start[:, None]), self._draw(self.start, n_draws)
        n_sweeps = int(np.clip(_SWEPT_ROWS // self.has_gap.sum(), _FEWEST_SWEEPS, _MOST_SWEEPS))
        burn = n_sweeps // 2
        kept = [weights for weights, _ in islice(self._sweeps(), burn, burn + n_sweeps)]
        mean = np.mean([self._normalise(weights[:, None]) for weights in kept], axis=0)
        shares = np.diff(np.arange(n_sweeps + 1) * n_draws // n_sweeps)
        return mean, np.hstack(list(map(self._draw, kept, shares)))

    def completion(self) -> np.ndarray:
        """The states with every unobserved cell drawn."""
        _, blocks = next(islice(self._sweeps(), _SWEEPS_TO_COMPLETE - 1, None))
        completed = self.states.copy()
        completed[:, self.has_gap] = np.concatenate(blocks).T
        return completed

    def _sweeps(self) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Without end: the Dirichlet parameters given a completion, and its blocks of rows."""
        known = self.prior + np.concatenate(self._count(self.states[:, ~self.has_gap]), axis=None)
        rows = self.states[:, self.has_gap].T.copy()
        blocks = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
        gap_counts = [np.count_nonzero(block == UNOBSERVED) for block in blocks]
        tables = self._normalise(self.start[:, None])
        while True:
            tasks = [
                (self.layout, tables, block, self.rng.random(n_gaps))
                for block, n_gaps in zip(blocks, gap_counts, strict=True)
            ]
            results = map_threads(lambda task: draw_gaps(*task), tasks, self.n_jobs)
            weights = known + sum(counts for _, counts in results)
            yield weights, [completed for completed, _ in results]
            tables = self._draw(weights, 1)

    def _count(self, states: np.ndarray) -> list[np.ndarray]:
        families = map(self.graph.family, range(len(states)))
        return [count_states(states[list(f)], self.graph.shape(f[-1])) for f in families]

    def _draw(self, weights: np.ndarray, n_draws: int) -> np.ndarray:
        gammas = self.rng.standard_gamma(weights[:, None], (len(weights), n_draws))
        return self._normalise(np.maximum(gammas, np.finfo(float).tiny, out=gammas))

    def _normalise(self, weights: np.ndarray) -> np.ndarray:
        out = weights.copy()
        for table, size in zip(
            np.split(out, self.layout.starts[1:-1]), self.graph.sizes, strict=True
        ):
            rows = table.reshape(len(table) // size, size, out.shape[1])
            rows /= rows.sum(axis=1, keepdims=True)
            np.maximum(rows, LEAST_PROBABILITY, out=rows)
            rows /= rows.sum(axis=1, keepdims=True)
        return out


def dirichlet_prior(counts: np.ndarray, totals: np.ndarray, rows: float | None) -> np.ndarray:
    """Pseudo-counts shaped like `counts`: one for each state of a node without parents.

    Otherwise each line (a combination of the parents' states) gets `rows` rows in the shares of the
    node's states, and each state gets as many in the shares of the lines. So neither a rare line
    nor a rare state is trusted on a row or two, whichever way the edge points. None takes the
    number with the greatest marginal likelihood.
    """
    if counts.ndim == 1:
        return np.ones(counts.shape)
    lines = counts.sum(axis=-1, keepdims=True)
    shares = (totals + 1) / (totals + 1).sum() + lines / max(lines.sum(), 1)

    def evidence(strength: float) -> float:
        prior = strength * shares
        of_lines = prior.sum(axis=-1, keepdims=True)
        cells = gammaln(counts + prior) - gammaln(prior)
        return round(cells.sum() - (gammaln(lines + of_lines) - gammaln(of_lines)).sum(), 6)

    return shares * (max(_PRIOR_ROWS, key=evidence) if rows is None else rows)
