"""The scikit-learn estimators."""

import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gapwood.bart import summaries
from gapwood.bart.planning import cut_budget, make_plan
from gapwood.bart.positions import Scale, learn_scale
from gapwood.bart.posteriors import AmountPosterior, ClassPosterior
from gapwood.bart.sampler import BARTPlan, Run, bart_data, run_chain
from gapwood.bart.sums import join_sums
from gapwood.core.estimators import PosteriorClassifier, PosteriorModel, PosteriorRegressor
from gapwood.core.outcomes import Classes
from gapwood.core.target import standardise
from gapwood.parallel import map_threads, progress_bar, seed_sequence
from gapwood.settings import check_count
from gapwood.table.binning import Binning
from gapwood.trees.candidates import list_candidates

Auto = Literal["auto"]
Steps = list[tuple[Any, np.ndarray]]  # each a choice of rows, and their target
_NOISE_DRAWS = 2000


class Part(NamedTuple):
    """Some of a fit's chains."""

    fingerprint: int
    runs: dict[int, list[Run]]  # [chain][step]


class _BART(PosteriorModel):
    """
    Parameters
    ----------
    n_trees : int or "auto"
        Trees in each sum.
    n_chains, n_burn, n_draws, thin : int or "auto"
        Each chain makes `n_burn` sweeps over the trees, then keeps `n_draws`, one in `thin`.
    soft : bool
        Whether a split fades from one side to the other, over a width that each tree learns.
    sparse : bool
        Whether splits favour the columns that other splits use, as far as the data bear out.
    prior_sd : float or "auto"
        The prior standard deviation of the sum, in standard deviations of y or in probit units.
        "auto" learns it.
    random_state : int, NumPy generator or None
    n_jobs : int or None
        Threads; None uses every core. It never changes a result.
    progress : bool or None
        Whether a long fit shows a bar. None shows it in a terminal only.

    Attributes
    ----------
    plan_ : the settings that were used.
    traces_ : DataFrame of each chain's variances, splits and acceptance at each sweep.
    importance_ : DataFrame of each column's share of the splits, and how often a draw uses it.
    feature_importances_ : each column's share of the splits.
    """

    def __init__(
        self,
        *,
        n_trees: int | Auto = "auto",
        n_chains: int | Auto = "auto",
        n_burn: int | Auto = "auto",
        n_draws: int | Auto = "auto",
        thin: int | Auto = "auto",
        soft: bool = True,
        sparse: bool = True,
        prior_sd: float | Auto = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.n_chains = n_chains
        self.n_burn = n_burn
        self.n_draws = n_draws
        self.thin = thin
        self.soft = soft
        self.sparse = sparse
        self.prior_sd = prior_sd
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def convergence(self, X: Any = None) -> pd.DataFrame:
        """R-hat and ESS of the traced quantities, and of predictions for rows of X."""
        check_is_fitted(self)
        binned = None if X is None else self._bin(X)
        return summaries.convergence_table(self.traces_, self.posterior_, self.plan_, binned)

    def sample_part(self, X: Any, y: Any, part: int, n_parts: int) -> Part:
        """Run every `n_parts`-th chain, from chain `part` on, say on another machine.

        With the same X, y and integer `random_state`, `fit(X, y, parts=[...])` then gives exactly
        the model of a plain `fit`. It runs any chain that no part holds.
        """
        check_count("part", part, 0, check_count("n_parts", n_parts, 1) - 1)
        frame = self._learn_schema(X)
        steps = self._steps(y, len(frame))
        return self._run_chains(frame, steps, slice(part, None, n_parts), ())[1]

    def _steps(self, y: Any, n_rows: int) -> Steps:
        raise NotImplementedError

    def _run_chains(
        self, frame: pd.DataFrame, steps: Steps, chosen: slice, parts: Sequence[Part]
    ) -> tuple[Scale, Part]:
        cuts = cut_budget(frame.shape[1])
        self.binning_, binned = Binning.learn(self.schema_, frame, lambda _: cuts)
        candidates = list_candidates(self.binning_.columns, "mia", "quantile")
        shape = len(frame), len(candidates.features)
        plan = self.plan_ = make_plan(
            self.get_params(), *shape, isinstance(self, PosteriorClassifier)
        )
        scale, seed = learn_scale(self.binning_, binned), seed_sequence(self.random_state)
        whose = _fingerprint(binned, steps, plan, seed)
        if any(part.fingerprint != whose for part in parts):
            raise ValueError("A part was sampled from other data, settings or random_state.")
        runs = {chain: own for part in parts for chain, own in part.runs.items()}
        wanted = [chain for chain in range(plan.n_chains)[chosen] if chain not in runs]
        runs |= {chain: [] for chain in wanted}
        total = len(steps) * len(wanted) * plan.n_sweeps
        with progress_bar(total, "Sampling trees", self.progress) as progress:
            for rows, target in steps if wanted else ():
                problem = bart_data(candidates, scale, binned[:, rows], target)
                seeds = seed.spawn(plan.n_chains)
                run = partial(run_chain, problem, plan, progress=progress)
                done = map_threads(run, [seeds[chain] for chain in wanted], self.n_jobs)
                for chain, own in zip(wanted, done, strict=True):
                    runs[chain].append(own)
        return scale, Part(whose, runs)

    def _sample(
        self, frame: pd.DataFrame, steps: Steps, unit: float, parts: Sequence[Part]
    ) -> tuple[Scale, list[tuple[Run, ...]]]:
        """The chains of each step."""
        scale, whole = self._run_chains(frame, steps, slice(None), parts)
        runs = list(zip(*(whole.runs[chain] for chain in sorted(whole.runs)), strict=True))
        self.traces_ = summaries.trace_table(runs, self.plan_, unit)
        self.importance_ = summaries.importance_table(runs, self.binning_)
        shares = self.importance_[["split_share", "missingness_split_share"]]
        self.feature_importances_ = shares.to_numpy().sum(axis=1)
        return scale, runs


def _fingerprint(
    binned: np.ndarray, steps: Steps, plan: BARTPlan, seed: np.random.SeedSequence
) -> int:
    checksum = zlib.crc32(f"{plan}{seed.entropy}".encode())
    for array in (binned, *(target for _, target in steps)):
        checksum = zlib.crc32(array.data, checksum)
    return checksum


class BARTRegressor(PosteriorRegressor, _BART):
    __doc__ = f"A sum of soft trees for amounts, on tables with gaps and text.\n{_BART.__doc__}"

    def fit(self, X: Any, y: Any, groups: Any = None, *, parts: Sequence[Part] = ()) -> Self:
        """`groups` changes nothing, as BART validates nothing inside the training rows."""
        frame = self._learn_schema(X)
        _, centre, spread = standardise(self._learn_target(y, len(frame)).y)
        scale, (runs,) = self._sample(frame, self._steps(y, len(frame)), spread, parts)
        sums = join_sums([run.sums for run in runs])
        noise = spread * self._noise(runs)
        self.posterior_ = AmountPosterior(scale, sums, centre, spread, noise)
        return self

    def _steps(self, y: Any, n_rows: int) -> Steps:
        return [(slice(None), standardise(self._learn_target(y, n_rows).y)[0])]

    def _noise(self, runs: Sequence[Run]) -> np.ndarray:
        """Errors shaped like the residuals: normal ones would misjudge skewed or heavy tails."""
        kept = slice(self.plan_.n_burn + self.plan_.thin - 1, None, self.plan_.thin)
        noise_sd = np.concatenate([run.trace[kept, 0] for run in runs])
        size = -(-_NOISE_DRAWS // len(noise_sd)) * len(noise_sd)
        residuals = np.sort(np.concatenate([run.residuals for run in runs]))
        # Golden-ratio steps spread the quantiles evenly over any stretch of draws.
        levels = (0.5 + np.arange(size) * (5**0.5 - 1) / 2) % 1
        return (
            residuals[(levels * len(residuals)).astype(int)].reshape(-1, len(noise_sd)) * noise_sd
        )


class BARTClassifier(PosteriorClassifier, _BART):
    __doc__ = f"A probit sum of soft trees, on tables with gaps and text.\n{_BART.__doc__}"

    def fit(self, X: Any, y: Any, groups: Any = None, *, parts: Sequence[Part] = ()) -> Self:
        """`groups` changes nothing, as BART validates nothing inside the training rows."""
        frame = self._learn_schema(X)
        labels = self._learn_target(y, len(frame)).y
        scale, runs = self._sample(frame, self._steps(labels, len(frame)), 1.0, parts)
        sums = tuple(join_sums([run.sums for run in step]) for step in runs)
        self.posterior_ = ClassPosterior(scale, sums, _class_order(labels))
        return self

    def _steps(self, y: Any, n_rows: int) -> Steps:
        labels = Classes.encode(y, n_rows).y
        turn = np.argsort(_class_order(labels))[labels]
        return [(turn >= k, turn[turn >= k] == k) for k in range(turn.max())]


def _class_order(labels: np.ndarray) -> np.ndarray:
    """Common classes go first, which leaves the fewest rows to the later steps."""
    return np.argsort(-np.bincount(labels), kind="stable")
