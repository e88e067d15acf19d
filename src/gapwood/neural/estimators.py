"""Bayesian neural nets as scikit-learn classifiers."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from gapwood.core.estimators import PosteriorClassifier
from gapwood.neural.inputs import NetInputs
from gapwood.neural.posterior import NetPosterior
from gapwood.neural.weights import Prior, Sizes, Weights, weights_of
from gapwood.parallel import progress_bar, seed_sequence, thread_count
from gapwood.settings import check_count, check_number, is_auto

MOST_WEIGHTS = 500_000
_TERMS_STEP = 16  # tables of about one width share their compiled code
_LINKED, _UNLINKED = 0.5, 0.25
_BEYOND_SCALE = 20.0


class BNNClassifier(PosteriorClassifier):
    """An average of Bayesian neural nets, each with a variational posterior over its weights.

    Fitting needs the extra `neural`. A fitted model predicts without it.

    Parameters
    ----------
    n_nets : int, default=5
        Nets that are trained, each from its own random start, and averaged.
    n_hidden : int, default=16
        Units in the hidden layer. With 0, a net is linear in its inputs.
    n_steps : int or "auto", default="auto"
        Steps of Adam for each net, on 128 rows each. "auto" is 50 times the square root of the
        rows, from 1,000 to 20,000.
    learning_rate : float, default=0.05
        Adam's first rate, which falls to zero along a cosine.
    n_draws : int, default=40
        Draws of the weights that are kept from each net.
    graph : None, "learn" or BMICClassifier, default=None
        None gives all columns one prior. "learn", or an unfitted `BMICClassifier`, fits that
        network on the training rows and narrows the prior of columns far from the target in it.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.
    n_jobs : int or None, default=None
        Threads, which never change a result. None uses every core.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one in a terminal.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in the order of the probabilities' columns.
    prior_scales_ : ndarray of shape (columns,)
        The factor that the graph put on the prior of each column's weights.
    losses_ : ndarray of shape (nets, points)
        The negative ELBO a row, as training went on.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the variance of the logits, with the hidden units taken as linear.

    References
    ----------
    .. [1] Blundell, C., Cornebise, J., Kavukcuoglu, K. and Wierstra, D. (2015). Weight uncertainty
       in neural networks. International Conference on Machine Learning 32.
    .. [2] "Ensemble Modeling with a Bayesian Maximal Information Coefficient-Based Model of
       Bayesian Predictions on Uncertainty Data" (paper 3 of the manual).

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import BNNClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    >>> y = X["a"].to_numpy() > 0
    >>> model = BNNClassifier(n_nets=1, n_hidden=0, n_steps=100, random_state=0)
    >>> model.fit(X, y).score(X, y) > 0.9
    True
    """

    posterior_: NetPosterior
    _noise_prior = 0.0

    def __init__(
        self,
        n_nets: int = 5,
        n_hidden: int = 16,
        n_steps: int | str = "auto",
        learning_rate: float = 0.05,
        n_draws: int = 40,
        graph: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_nets = n_nets
        self.n_hidden = n_hidden
        self.n_steps = n_steps
        self.learning_rate = learning_rate
        self.n_draws = n_draws
        self.graph = graph
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Train the nets, and keep draws of their weights.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            The training table. It may have gaps, text, categories and dates.
        y : array-like of shape (rows,)
            The class labels.
        groups : array-like of shape (rows,) or None, default=None
            Accepted as by every model. No rows are held out inside this fit, so it changes nothing.

        Returns
        -------
        self : BNNClassifier
            The fitted model.
        """
        frame = self._learn_schema(X)
        labels = self._learn_target(y, len(frame), groups).y
        n_nets = check_count("n_nets", self.n_nets, 1)
        n_draws = check_count("n_draws", self.n_draws, 1)
        rate = check_number("learning_rate", self.learning_rate, above=0)
        n_steps = self._steps(len(frame))
        thread_count(self.n_jobs)
        root = seed_sequence(self.random_state)
        own, for_graph, *streams = map(np.random.default_rng, root.spawn(2 + n_nets))

        self.inputs_ = NetInputs.learn(self.schema_, frame)
        sources = self.inputs_.encoding.sources
        sizes = self._sizes(len(sources))
        try:
            from gapwood.neural import training
        except ImportError as error:
            raise ImportError(
                f"Fitting a {type(self).__name__} needs numpyro and JAX, from the extra 'neural': "
                f'run pip install ".[neural]" in a clone of gapwood. The cause: {error}'
            ) from error
        self.prior_scales_ = self._graph_scales(frame, y, for_graph)
        # However many columns there are, their sum has the same prior variance.
        scales = self.prior_scales_ / (np.linalg.norm(self.prior_scales_[np.unique(sources)]) or 1)
        padding = (0, sizes.terms - len(sources))
        prior = Prior(
            np.pad(scales[sources], padding).astype(np.float32),
            np.array([1] * (sizes.classes - 1) + [self._noise_prior], np.float32),
        )
        terms = self.inputs_.encoding.transform(frame)
        padded = np.pad(np.ascontiguousarray(terms, np.float32), ((0, 0), padding))
        data = training.NetData(padded, labels.astype(np.int32), sizes, prior, n_steps, rate)
        with progress_bar(n_nets * n_steps, "Training nets", self.progress) as progress:
            nets = training.train_nets(data, streams, self.n_jobs, progress)
        self.losses_ = np.array([net.losses for net in nets])
        if not np.isfinite(self.losses_).all():
            raise ValueError(f"Training diverged. Set learning_rate below {rate:g}.")

        def weights(latents: Any) -> Weights:
            whole = weights_of(np.asarray(latents, np.float32), sizes, prior)
            used = slice(len(sources))
            return whole._replace(hidden=whole.hidden[:, used], direct=whole.direct[:, used])

        shares = _term_variances(weights([net.mean for net in nets]), terms)
        shares = np.bincount(sources, shares, frame.shape[1])
        self.feature_importances_ = shares / (shares.sum() or 1)
        latents = [net.mean + net.sd * _antithetic(own, n_draws, sizes.n_latents) for net in nets]
        # No training row has an excess, so the posterior of its weights is exactly their prior.
        beyond = _antithetic(own, n_nets * n_draws, len(self.inputs_.bounded), sizes.classes - 1)
        beyond *= _BEYOND_SCALE * scales[self.inputs_.bounded, None]
        stand_ins = self.inputs_.stand_ins(terms, n_nets * n_draws, own)
        self.posterior_ = NetPosterior.of(weights(np.concatenate(latents)), beyond, stand_ins)
        return self

    def _bin(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.inputs_.transform(X, type(self).__name__)

    def _steps(self, n_rows: int) -> int:
        if is_auto(self.n_steps):
            return int(np.clip(50 * math.sqrt(n_rows), 1000, 20_000))
        return check_count("n_steps", self.n_steps, 1)

    def _sizes(self, n_terms: int) -> Sizes:
        padded = _TERMS_STEP * max(-(-n_terms // _TERMS_STEP), 1)
        sizes = Sizes(padded, check_count("n_hidden", self.n_hidden, 0), len(self.classes_))
        if sizes.n_latents > MOST_WEIGHTS:
            raise ValueError(
                f"{n_terms:,} inputs, {sizes.hidden:,} hidden units and {sizes.classes:,} classes "
                f"make {sizes.n_latents:,} weights a net; the limit is {MOST_WEIGHTS:,}. "
                "Lower n_hidden, or keep fewer columns."
            )
        return sizes

    def _graph_scales(self, frame: pd.DataFrame, y: Any, rng: np.random.Generator) -> np.ndarray:
        """Never zero: pairwise MIC misses a column that matters only with another."""
        if self.graph is None:
            return np.ones(frame.shape[1])
        from gapwood.bayesnet.classifier import BMICClassifier

        if isinstance(self.graph, BMICClassifier):
            network = clone(self.graph)
        elif isinstance(self.graph, str) and self.graph == "learn":
            network = BMICClassifier()
        else:
            raise ValueError(
                f"graph must be None, 'learn' or a BMICClassifier, not {self.graph!r}. "
                "To give edges, pass BMICClassifier(structure=edges)."
            )
        network.set_params(random_state=int(rng.integers(2**32)), n_jobs=self.n_jobs)
        relevance = network.fit(frame, y).relevance_
        is_linked = np.isfinite(relevance["distance"].to_numpy(float))
        return np.where(relevance["blanket"], 1.0, np.where(is_linked, _LINKED, _UNLINKED))


class PBNClassifier(BNNClassifier):
    """A `BNNClassifier` that also learns how noisy each row's logits are.

    By default its priors follow a BMIC graph that it learns. Fitting needs the extra `neural`.

    Parameters
    ----------
    n_nets : int, default=5
        Nets that are trained, each from its own random start, and averaged.
    n_hidden : int, default=16
        Units in the hidden layer. With 0, a net is linear in its inputs.
    n_steps : int or "auto", default="auto"
        Steps of Adam for each net, on 128 rows each. "auto" is 50 times the square root of the
        rows, from 1,000 to 20,000.
    learning_rate : float, default=0.05
        Adam's first rate, which falls to zero along a cosine.
    n_draws : int, default=40
        Draws of the weights that are kept from each net.
    graph : None, "learn" or BMICClassifier, default="learn"
        None gives all columns one prior. "learn", or an unfitted `BMICClassifier`, fits that
        network on the training rows and narrows the prior of columns far from the target in it.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.
    n_jobs : int or None, default=None
        Threads, which never change a result. None uses every core.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one in a terminal.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in the order of the probabilities' columns.
    prior_scales_ : ndarray of shape (columns,)
        The factor that the graph put on the prior of each column's weights.
    losses_ : ndarray of shape (nets, points)
        The negative ELBO a row, as training went on.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the variance of the logits, with the hidden units taken as linear.

    References
    ----------
    .. [1] "Ensemble Modeling with a Bayesian Maximal Information Coefficient-Based Model of
       Bayesian Predictions on Uncertainty Data" (paper 3 of the manual).
    .. [2] Kendall, A. and Gal, Y. (2017). What uncertainties do we need in Bayesian deep learning
       for computer vision? Advances in Neural Information Processing Systems 30.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import PBNClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    >>> y = X["a"].to_numpy() > 0
    >>> model = PBNClassifier(n_nets=1, n_hidden=0, n_steps=100, random_state=0)
    >>> model.fit(X, y).predict_noise(X).shape
    (200,)
    """

    _noise_prior = 0.5

    def __init__(
        self,
        n_nets: int = 5,
        n_hidden: int = 16,
        n_steps: int | str = "auto",
        learning_rate: float = 0.05,
        n_draws: int = 40,
        graph: Any = "learn",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(
            n_nets, n_hidden, n_steps, learning_rate, n_draws, graph, random_state, n_jobs, progress
        )

    def predict_noise(self, X: Any) -> np.ndarray:
        """Predict the scale of the noise on each row's logits.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            Rows with the training columns.

        Returns
        -------
        ndarray of shape (rows,)
            The posterior median. Compare rows by it, not models.
        """
        binned = self._bin(X)
        return self.posterior_.noise(binned, self.n_jobs)


def _antithetic(rng: np.random.Generator, n_draws: int, *shape: int) -> np.ndarray:
    """Standard normal draws in opposite pairs, whose mean is exact."""
    half = rng.standard_normal((-(-n_draws // 2), *shape), np.float32)
    return np.concatenate([half, -half])[:n_draws]


def _term_variances(means: Weights, terms: np.ndarray) -> np.ndarray:
    """The variance that each term sends to the logits, summed over paths and nets."""
    onward = np.square(means.output[..., :-1]).sum(axis=-1)[:, None]
    paths = (np.square(means.hidden) * onward).sum(-1) + np.square(means.direct[..., :-1]).sum(-1)
    return paths.sum(axis=0) * terms.var(axis=0)
