"""From a model's draws to means, intervals and uncertainty, a block of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from gapwood.parallel import map_threads, row_blocks
from gapwood.stats.entropy import entropy

_BLOCK_VALUES = 2**21
_BLOCK_ROWS = 1024

Summary = tuple[np.ndarray, np.ndarray, np.ndarray]


class Posterior(ABC):
    """`binned` has the rows on its last axis. Cached attributes start with an underscore."""

    @property
    @abstractmethod
    def draw_shape(self) -> tuple[int, int]:
        """The numbers of draws and of outputs: the classes, or 1 for a regression."""

    @abstractmethod
    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        """(draws, rows, outputs): class probabilities, or the regression function."""

    def draws(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        n_draws, n_outputs = self.draw_shape
        out = np.empty((n_draws, binned.shape[-1], n_outputs))
        self._fill(
            out.transpose(1, 0, 2), lambda b: self.block_draws(b).swapaxes(0, 1), binned, n_jobs
        )
        return out

    def mean(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(rows, outputs)."""
        out = np.empty((binned.shape[-1], self.draw_shape[1]))
        return self._fill(out, lambda b: draws_last(self.block_draws(b)).mean(-1), binned, n_jobs)

    def quantiles(self, binned: np.ndarray, levels: list[float], n_jobs: int | None) -> np.ndarray:
        """(levels, rows, outputs): quantiles of `outcomes`."""

        def of_block(block: np.ndarray) -> np.ndarray:
            return self.quantiles_of(self.block_draws(block), block, levels)

        out = np.empty((binned.shape[-1], self.draw_shape[1], len(levels)))
        return self._fill(out, of_block, binned, n_jobs).transpose(2, 0, 1)

    def exposed(self, binned: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        """`binned` with each row's exposure, if this posterior is one of rates."""
        return binned

    def outcomes(self, draws: np.ndarray, binned: np.ndarray) -> np.ndarray:
        """Draws of what an interval is about. A regression adds its noise here."""
        return draws

    def quantiles_of(
        self, draws: np.ndarray, binned: np.ndarray, levels: list[float]
    ) -> np.ndarray:
        """(rows, outputs, levels)."""
        values = draws_last(self.outcomes(draws, binned))
        values.sort(axis=-1)  # several times faster than np.quantile's partition
        return sorted_quantiles(values, np.array(levels)[None, None])

    def uncertainty_of(self, draws: np.ndarray, binned: np.ndarray) -> np.ndarray:
        """(rows, 2): total and aleatoric, here as entropies. A regression gives variances."""
        aleatoric = draws_last(entropy(draws)).mean(-1)
        return np.column_stack([entropy(draws_last(draws).mean(-1)), aleatoric])

    def uncertainty(self, binned: np.ndarray, n_jobs: int | None) -> np.ndarray:
        out = np.empty((binned.shape[-1], 2))
        return self._fill(
            out, lambda b: self.uncertainty_of(self.block_draws(b), b), binned, n_jobs
        )

    def summary(self, binned: np.ndarray, levels: list[float], n_jobs: int | None) -> Summary:
        """`mean`, `quantiles` and `uncertainty`."""
        quantiles = self.quantiles(binned, levels, n_jobs) if levels else np.empty((0, 0, 0))
        return self.mean(binned, n_jobs), quantiles, self.uncertainty(binned, n_jobs)

    def _fill(
        self,
        out: np.ndarray,
        of_block: Callable[[np.ndarray], np.ndarray],
        binned: np.ndarray,
        n_jobs: int | None,
    ) -> np.ndarray:
        def fill(rows: slice) -> None:
            out[rows] = of_block(binned[..., rows].copy())

        size = int(np.clip(_BLOCK_VALUES // np.prod(self.draw_shape), 1, _BLOCK_ROWS))
        map_threads(fill, row_blocks(len(out), size), n_jobs)
        return out

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class Drawn(Posterior):
    """A posterior whose every summary comes from the draws, so one pass gives them all."""

    def summary(self, binned: np.ndarray, levels: list[float], n_jobs: int | None) -> Summary:
        def of_block(block: np.ndarray) -> np.ndarray:
            draws = self.block_draws(block)
            bounds = [self.quantiles_of(draws, block, levels)] if levels else []
            parts = draws_last(draws).mean(-1), *bounds, self.uncertainty_of(draws, block)
            return np.hstack([part.reshape(len(part), -1) for part in parts])

        n_rows, width = binned.shape[-1], self.draw_shape[1]
        out = self._fill(
            np.empty((n_rows, width * (len(levels) + 1) + 2)), of_block, binned, n_jobs
        )
        quantiles = out[:, width:-2].reshape(n_rows, width, len(levels)).transpose(2, 0, 1)
        return out[:, :width], quantiles, out[:, -2:]


def sorted_quantiles(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Along the last axis. The levels may differ along the others."""
    ranks = levels * (values.shape[-1] - 1)
    lower, upper = (
        np.take_along_axis(values, to(ranks).astype(int), -1) for to in (np.floor, np.ceil)
    )
    return lower + ranks % 1 * (upper - lower)


def draws_last(draws: np.ndarray) -> np.ndarray:
    """A copy in which sums over draws run in one order, however many rows there are."""
    return np.moveaxis(draws, 0, -1).copy()
