"""What BART's drawn sums say about a new row's amount or class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from gapwood.bart.positions import Scale, place
from gapwood.bart.sums import TreeSums, evaluate
from gapwood.core.posterior import Drawn, draws_last


@dataclass(frozen=True, eq=False)
class AmountPosterior(Drawn):
    scale: Scale
    sums: TreeSums
    centre: float
    spread: float
    noise: np.ndarray  # (repeats, draws): errors to add to each draw, on the scale of y

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.sums.n_draws, 1

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        sums = evaluate(self.sums, self.scale, place(self.scale, binned))
        return self.centre + self.spread * sums[:, : binned.shape[1], None]

    def outcomes(self, draws: np.ndarray) -> np.ndarray:
        return (draws + self.noise[..., None, None]).reshape(-1, *draws.shape[1:])

    def uncertainty_of(self, draws: np.ndarray) -> np.ndarray:
        return np.pad(draws_last(draws).var(axis=-1), ((0, 0), (0, 1))) + self.noise.var()


@dataclass(frozen=True, eq=False)
class ClassPosterior(Drawn):
    """Step k is a probit for class `order[k]` against the classes after it."""

    scale: Scale
    steps: tuple[TreeSums, ...]
    order: np.ndarray

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.steps[0].n_draws, len(self.order)

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        positions = place(self.scale, binned)
        out = np.empty((len(self.order), self.steps[0].n_draws, binned.shape[1]))
        remaining = 1.0
        for label, step in zip(self.order, self.steps, strict=False):
            latent = evaluate(step, self.scale, positions)[:, : binned.shape[1]]
            smaller = ndtr(-np.abs(latent))  # one minus the larger would round to zero
            out[label] = remaining * np.where(latent < 0, smaller, 1 - smaller)
            remaining = remaining * np.where(latent < 0, 1 - smaller, smaller)
        out[self.order[-1]] = remaining
        return out.transpose(1, 2, 0)
