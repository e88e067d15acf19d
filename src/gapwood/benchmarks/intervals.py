"""Whether 90% intervals hold for each kind of row, in simulations where the truth is known."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from gapwood.bart.estimators import BARTClassifier, BARTRegressor
from gapwood.ensemble.regression import StackedRegressor
from gapwood.ensemble.stacking import StackedClassifier
from gapwood.pipeline.seeds import derive_seed

REGRESSORS = {"gapwood BART": BARTRegressor, "gapwood stack": StackedRegressor}
CLASSIFIERS = {"gapwood BART": BARTClassifier, "gapwood stack": StackedClassifier}
_TRAINING_ROWS, _NEW_ROWS, _POPULATION = 1000, 2000, 40_000
_BANDS = {"under 5%": 0.05, "5-15%": 0.15, "15-30%": 0.3, "30-60%": 0.6, "over 60%": 1}
_FIFTHS = ["lowest", "second", "middle", "fourth", "highest"]

Draw = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
NOISES: dict[str, Draw] = {
    "normal": lambda f, s, rng: 3 * f + s * rng.normal(size=len(f)),
    "t with 3 degrees": lambda f, s, rng: 3 * f + s * rng.standard_t(3, len(f)),
    "exponential": lambda f, s, rng: 3 * f + s * (rng.exponential(size=len(f)) - 1),
    "log-normal costs": lambda f, s, rng: rng.lognormal(f, s**0.4),
    "gamma costs, 30% zeros": lambda f, s, rng: (
        rng.gamma(1 / s, s * np.exp(f)) * (rng.random(len(f)) < 0.7)
    ),
    "negative binomial counts": lambda f, s, rng: rng.poisson(rng.gamma(2 / s, 2 * s * np.exp(f))),
}
"""y, from a signal f and each row's level of noise s."""

LOG_ODDS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda x: -1.5 + x[0] - 0.7 * x[1] + 0.5 * x[2] + 0.3 * x[3],
    "square, product and step": lambda x: (
        -1.7 + 0.8 * x[0] + 0.4 * x[1] ** 2 + 0.8 * x[2] * (x[4] > 0) + 0.8 * (x[3] > 0.5)
    ),
    "wave and hinge": lambda x: -2 + 1.2 * np.cos(1.5 * x[0]) + 1.5 * x[1].clip(0) - 0.5 * x[2],
}


def by_noise(n_runs: int, seed: int) -> pd.DataFrame:
    """Coverage of a new y, in each fifth of the true noise and of the predicted mean."""
    rows = []
    for (case, draw), (name, make) in product(NOISES.items(), REGRESSORS.items()):
        runs = []
        for X, rng, state in _tables(_TRAINING_ROWS + _NEW_ROWS, n_runs, seed, case):
            signal = 0.6 * X[:, 0] + 0.4 * np.sin(2 * X[:, 1]) + 0.3 * X[:, 2] * (X[:, 3] > 0)
            noise = np.exp(0.8 * X[:, 1])
            y = draw(signal, noise, rng)
            mean, is_held, _ = _judged(make(random_state=state), X, y, y)
            sizes = {"true noise": noise[_TRAINING_ROWS:], "predicted mean": mean}
            fifths = {by: pd.qcut(own.argsort().argsort(), 5, _FIFTHS) for by, own in sizes.items()}
            runs.append(pd.DataFrame(fifths | {"held": is_held}))
        for by in sizes:
            shares = pd.concat(runs).groupby(by, observed=False)["held"].mean()
            rows.append({"noise": case, "model": name, "fifths_of": by, **shares.to_dict()})
    return pd.DataFrame(rows).assign(data="generated")


def by_risk(n_runs: int, seed: int) -> pd.DataFrame:
    """Coverage of the true probability, in each band of it, and the intervals' mean width."""
    rows = []
    for (case, log_odds), (name, make) in product(LOG_ODDS.items(), CLASSIFIERS.items()):
        runs = []
        for X, rng, state in _tables(_TRAINING_ROWS + _NEW_ROWS, n_runs, seed, case):
            risk = expit(log_odds(X.T))
            _, is_held, width = _judged(
                make(random_state=state), X, rng.random(len(X)) < risk, risk
            )
            band = pd.cut(risk[_TRAINING_ROWS:], [0, *_BANDS.values()], labels=list(_BANDS))
            runs.append(pd.DataFrame({"band": band, "held": is_held, "width": width}))
        every = pd.concat(runs)
        shares = every.groupby("band", observed=False)["held"].mean().to_dict()
        rows.append({"log_odds": case, "model": name, **shares, "width": every["width"].mean()})
    return pd.DataFrame(rows).assign(data="generated")


def beyond_the_range(n_runs: int, seed: int) -> pd.DataFrame:
    """y = trend(t) + 10 sin 2z + N(0, 3²), trained on t under 500 and predicted from 500 to 600."""
    trends: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "goes on": lambda t: 0.5 * t,
        "slows by half at 500": lambda t: 0.25 * (t + t.clip(max=500)),
        "has stopped at 300": lambda t: 0.5 * t.clip(max=300),
    }
    rows = []
    for (case, trend), (name, make) in product(trends.items(), REGRESSORS.items()):
        runs = []
        for X, rng, state in _tables(_TRAINING_ROWS * 6 // 5, n_runs, seed, case):
            X[:, 0] = np.linspace(0, 600, len(X), endpoint=False)
            y = trend(X[:, 0]) + 10 * np.sin(2 * X[:, 1]) + rng.normal(0, 3, len(X))
            mean, is_held, width = _judged(make(random_state=state), X, y, y)
            runs.append([is_held.mean(), width.mean(), np.abs(mean - y[_TRAINING_ROWS:]).mean()])
        scores = zip(["coverage", "width", "mae"], np.mean(runs, axis=0), strict=True)
        rows.append({"trend": case, "model": name, **dict(scores)})
    return pd.DataFrame(rows).assign(data="generated")


def undersampled(n_runs: int, seed: int) -> pd.DataFrame:
    """The mean prediction over the population's rate, from all events and one in 25 other rows."""
    rows = []
    for case, models in (("event", CLASSIFIERS), ("count", REGRESSORS)):
        for name, make in models.items():
            ratios = []
            for X, rng, state in _tables(_POPULATION, n_runs, seed, case):
                counts = rng.poisson(np.exp(-3.8 + 0.7 * X[:, 0] + 0.5 * np.abs(X[:, 1])))
                y, kept = counts > 0 if case == "event" else counts, rng.random(len(X)) < 1 / 25
                kept |= counts > 0
                model = make(random_state=state)
                model.fit(X[kept], y[kept], sample_weight=np.where(y, 1, 25)[kept])
                predicted = model.family_.outputs(model, pd.DataFrame(X))[:, -1]
                ratios.append(predicted.mean() / y.mean())
            spread = {"ratio": np.mean(ratios), "least": min(ratios), "greatest": max(ratios)}
            rows.append({"target": case, "model": name, **spread})
    return pd.DataFrame(rows).assign(data="generated")


TABLES = {
    "intervals_by_noise": by_noise,
    "intervals_by_risk": by_risk,
    "intervals_beyond": beyond_the_range,
    "undersampled": undersampled,
}


def _tables(
    n_rows: int, n_runs: int, seed: int, case: str
) -> Iterator[tuple[np.ndarray, np.random.Generator, int]]:
    """Eight normal columns, the stream that drew them, and a model's seed. Models share them."""
    for run in range(n_runs):
        rng = np.random.default_rng(derive_seed(seed, case, run))
        yield rng.normal(size=(n_rows, 8)), rng, derive_seed(seed, case, run, "model")


def _judged(model: Any, X: np.ndarray, y: np.ndarray, truth: np.ndarray) -> list[np.ndarray]:
    """For each row after the training rows: its mean, whether its interval holds, and the width."""
    model.fit(X[:_TRAINING_ROWS], y[:_TRAINING_ROWS])
    summary, truth = model.predict_summary(X[_TRAINING_ROWS:], 0.9), truth[_TRAINING_ROWS:]
    mean, lower, upper = (own.reshape(len(truth), -1)[:, -1] for own in summary[:3])
    return [mean, (lower <= truth) & (truth <= upper), upper - lower]
