"""BART's likelihood for each outcome family, and what its drawn sums say about a new row.

A new family needs a subclass of `Likelihood`, its entry in `LIKELIHOODS` and, unless it reuses
NORMAL or PROBIT, its Gibbs step in `chain.advance`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from gapwood.bart.plan import BARTPlan
from gapwood.bart.sampler import Runs
from gapwood.bart.soft_splits import Scale, cell_positions
from gapwood.bart.state import NORMAL, PROBIT, BARTData
from gapwood.bart.sums import TreeSums, evaluate, join_sums
from gapwood.core.posterior import Drawn, Posterior, draws_last
from gapwood.core.target import Target, standardise
from gapwood.trees.candidates import Candidates

_NOISE_DRAWS = 2000


class Response(NamedTuple):
    """What one sum of trees is fitted to."""

    rows: np.ndarray | slice
    likelihood: int
    y: np.ndarray
    offset: float = 0.0
    weights: np.ndarray | None = None  # of the chosen rows

    def on(self, candidates: Candidates, scale: Scale, binned: np.ndarray) -> BARTData:
        positions, y = cell_positions(scale, binned[:, self.rows]), self.y.astype(np.float32)
        weights = np.array(() if self.weights is None else self.weights, np.float32)
        return BARTData(candidates, scale, positions, self.likelihood, y, self.offset, weights)


class Likelihood(ABC):
    """A target as independent sums of trees, and the way back from their draws."""

    prior_scale: float  # of the half-Cauchy prior on a sum's standard deviation
    monitored: tuple[str, ...] = ("leaf_sd", "n_splits")  # the traces that `convergence` checks
    unit = 1.0  # of a sum, in the unit of the target
    responses: list[Response]

    @abstractmethod
    def __init__(self, target: Target) -> None: ...

    @abstractmethod
    def posterior(self, scale: Scale, runs: Runs, plan: BARTPlan) -> Posterior: ...

    def n_sweeps(self, n_rows: int) -> float:
        """A chain's default length. Sweeps are cheap on a short table."""
        return np.clip(1000 * (3000 / n_rows) ** 0.25, 500, 2000)


class Normal(Likelihood):
    """One sum, for the standardised target."""

    prior_scale = 0.5
    monitored = ("noise_sd", *Likelihood.monitored)

    def __init__(self, target: Target) -> None:
        y, self.centre, self.unit = standardise(target.y)
        self.responses = [Response(slice(None), NORMAL, y, weights=target.weights)]

    def posterior(self, scale: Scale, runs: Runs, plan: BARTPlan) -> Posterior:
        (chains,) = runs
        # Errors are shaped like the residuals: normal ones would misjudge skewed or heavy tails.
        residuals = np.sort(np.concatenate([run.residuals for run in chains]))
        noise_sd = np.concatenate([run.trace[plan.kept_sweeps, 0] for run in chains])
        size = -(-_NOISE_DRAWS // len(noise_sd)) * len(noise_sd)
        # Golden-ratio steps spread the quantiles evenly over any stretch of draws.
        levels = (0.5 + np.arange(size) * (5**0.5 - 1) / 2) % 1
        errors = residuals[(levels * len(residuals)).astype(int)].reshape(-1, len(noise_sd))
        sums = join_sums([run.sums for run in chains])
        return NormalPosterior(scale, sums, self.centre, self.unit, self.unit * (errors * noise_sd))


class Probit(Likelihood):
    """A sequential probit: one sum for each class but the last, against the classes after it."""

    prior_scale = 1.5

    def __init__(self, target: Target) -> None:
        # Common classes go first, which leaves the fewest rows to the later sums.
        self.order = np.argsort(-np.bincount(target.y), kind="stable")
        rank = np.argsort(self.order)[target.y]
        weights, self.tilt = _within_classes(target.y, target.weights)
        self.responses = [probit_response(rank >= k, rank == k, weights) for k in range(rank.max())]

    def posterior(self, scale: Scale, runs: Runs, plan: BARTPlan) -> Posterior:
        sums = tuple(join_sums([run.sums for run in chains]) for chains in runs)
        return ProbitPosterior(scale, sums, self.order, self.tilt)

    def n_sweeps(self, n_rows: int) -> float:
        """Labels say less than continuous values, so there is less detail to settle."""
        return max(super().n_sweeps(n_rows) * min((200 / n_rows) ** 0.25, 1), 400)


def probit_response(rows: np.ndarray, is_class: np.ndarray, weights: np.ndarray | None) -> Response:
    is_class, weights = is_class[rows], None if weights is None else weights[rows]
    others, own = np.bincount(is_class, weights, minlength=2)
    offset = float(ndtri((own + 0.5) / (own + others + 1)))
    return Response(rows, PROBIT, np.where(is_class, 1, -1), offset, weights)


def _within_classes(
    y: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Weights as a product: each row's own, and its class's, which only multiplies the odds.

    Each class then counts for its own effective number of rows. Otherwise the oversampled events
    of a case-control table would count for next to nothing.
    """
    if weights is None:
        return None, None
    tilt = np.bincount(y, weights**2) / np.bincount(y, weights)
    own = weights / tilt[y]
    return None if np.allclose(own, 1) else own, tilt / tilt.max()


LIKELIHOODS: dict[str, type[Likelihood]] = {
    "continuous": Normal,
    "binary": Probit,
    "multiclass": Probit,
}


@dataclass(frozen=True, eq=False)
class NormalPosterior(Drawn):
    scale: Scale
    sums: TreeSums
    centre: float
    spread: float
    noise: np.ndarray  # (repeats, draws): errors to add to each draw, on the scale of y

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.sums.n_draws, 1

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        sums = evaluate(self.sums, self.scale, cell_positions(self.scale, binned))
        return self.centre + self.spread * sums[:, : binned.shape[1], None]

    def outcomes(self, draws: np.ndarray) -> np.ndarray:
        return (draws + self.noise[..., None, None]).reshape(-1, *draws.shape[1:])

    def uncertainty_of(self, draws: np.ndarray) -> np.ndarray:
        return np.pad(draws_last(draws).var(axis=-1), ((0, 0), (0, 1))) + self.noise.var()


@dataclass(frozen=True, eq=False)
class ProbitPosterior(Drawn):
    """Step k is a probit for class `order[k]` against the classes after it."""

    scale: Scale
    steps: tuple[TreeSums, ...]
    order: np.ndarray
    tilt: np.ndarray | None = None  # (classes,): what the rows' weights multiply the odds by

    @property
    def draw_shape(self) -> tuple[int, int]:
        return self.steps[0].n_draws, len(self.order)

    def block_draws(self, binned: np.ndarray) -> np.ndarray:
        positions = cell_positions(self.scale, binned)
        out = np.empty((len(self.order), self.steps[0].n_draws, binned.shape[1]))
        remaining = 1.0
        for label, step in zip(self.order, self.steps, strict=False):
            latent = evaluate(step, self.scale, positions)[:, : binned.shape[1]]
            smaller = ndtr(-np.abs(latent))  # one minus the larger would round to zero
            out[label] = remaining * np.where(latent < 0, smaller, 1 - smaller)
            remaining = remaining * np.where(latent < 0, 1 - smaller, smaller)
        out[self.order[-1]] = remaining
        if self.tilt is not None:
            out *= self.tilt[:, None, None]
            out /= sum(out)
        return out.transpose(1, 2, 0)
