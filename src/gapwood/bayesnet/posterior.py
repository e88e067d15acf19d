"""A fitted network: its graph, its mean tables and draws of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import rel_entr

from gapwood.bayesnet.elimination import class_probabilities
from gapwood.bayesnet.graph import UNOBSERVED, Graph, Layout
from gapwood.bayesnet.states import as_states
from gapwood.core.posterior import Posterior
from gapwood.table.binning import UNKNOWN

_ROUNDING = 1e-12


@dataclass(eq=False)
class NetworkPosterior(Posterior):
    graph: Graph
    columns: np.ndarray  # (nodes - 1,) the position in X of each node but the target
    gap_states: np.ndarray  # (nodes - 1,) whether a gap is a state
    mean_tables: np.ndarray  # (cells, 1)
    drawn_tables: np.ndarray  # (cells, draws)

    @cached_property
    def _layout(self) -> Layout:
        return self.graph.layout()

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.drawn_tables.shape[1], self.graph.sizes[-1]

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        return class_probabilities(self._layout, self.drawn_tables, self.states(binned))

    def mean(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(rows, classes) from the mean tables, which for independent tables is the predictive."""

        def of_block(block: np.ndarray) -> np.ndarray:
            return class_probabilities(self._layout, self.mean_tables, self.states(block))[0]

        return self._fill(
            np.empty((binned.shape[-1], self.draw_shape[1])), of_block, binned, n_jobs
        )

    def states(self, binned: np.ndarray) -> np.ndarray:
        """(rows, nodes), with the target unobserved."""
        states = np.full((binned.shape[-1], len(self.graph.sizes)), UNOBSERVED, np.int16)
        states[:, :-1] = as_states(binned[self.columns], self.gap_states).T
        return states

    def table(self, node: int) -> np.ndarray:
        """(combinations of the parents' states, the node's states)."""
        start, end = self._layout.starts[node : node + 2]
        return self.mean_tables[start:end].reshape(-1, self.graph.sizes[node]).copy()

    def importances(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Each column's share in how far predictions move, by KL divergence, when one is hidden."""
        full, moved = self.mean(binned, n_jobs), np.zeros(len(binned))
        hidden = binned.copy()
        for j in self.columns:
            hidden[j] = UNKNOWN
            moved[j] = rel_entr(full, self.mean(hidden, n_jobs)).sum(axis=1).mean()
            hidden[j] = binned[j]
        moved[moved < _ROUNDING] = 0
        return moved / (moved.sum() or 1)
