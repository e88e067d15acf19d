"""Simulated regressions with known coefficients, and the gaps made in them.

A table's columns are y, x1, x2, x3 and, if it is wide, many that the analysis does not use.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from gapwood.missing.ampute import ampute
from gapwood.studies.imputation.settings import ImputationSettings

TERMS = ("intercept", "x1", "x2", "x3")
_SLOPES = np.array([1.0, 0.5, -0.5])
_CORRELATION, _WIDE_CORRELATION, _SHIFT = 0.3, 0.5, 1.0


class Model(NamedTuple):
    """The regression that makes y, and that the analysis fits."""

    intercept: float
    mean: Callable[[np.ndarray], np.ndarray]  # of the linear predictor
    variance: Callable[[np.ndarray], Any]  # of the mean
    draw: Callable[[np.ndarray, np.random.Generator], np.ndarray]
    newton_steps: int
    dispersion: float | None = None  # estimated, unless it is given


LINEAR = Model(
    1.0, lambda x: x, lambda _: 1.0, lambda mean, rng: mean + rng.normal(size=len(mean)), 1
)
LOGISTIC = Model(-0.5, expit, lambda p: p * (1 - p), lambda p, rng: rng.random(len(p)) < p, 25, 1.0)


@dataclass(frozen=True)
class Scenario:
    family: str
    name: str
    mechanism: str  # "mcar", "mar", "shift" or "selection"
    strength: float = 0.0
    serial: bool = False  # neighbours are correlated, rather than all columns alike
    known: Mapping[str, Any] = field(default_factory=dict)  # MICE's settings for the true MNAR
    model: Model = LINEAR

    def truth(self, rate: float) -> np.ndarray:
        shift = rate * _SHIFT * (self.mechanism == "shift")
        return np.append(self.model.intercept + shift, _SLOPES)

    def draw(
        self, settings: ImputationSettings, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A table without gaps, and the same with them."""
        X = self._predictors(settings, rng)
        y = self.model.draw(self.model.mean(self.model.intercept + X[:, :3] @ _SLOPES), rng)
        whole = np.column_stack([y, X])
        gappy = whole.copy()
        if self.mechanism == "shift":
            lost = rng.random(len(X)) < settings.rate
            whole[lost, 0] += _SHIFT
            gappy[lost, 0] = np.nan
        else:
            selected = self.mechanism == "selection"
            gappy[:, :3] = ampute(
                whole[:, :3],
                "mnar" if selected else self.mechanism,
                settings.rate,
                columns=[1] if selected else [1, 2],
                strength=self.strength,
                random_state=rng,
                drivers=[0] if self.mechanism == "mar" else None,
            )
        return whole, gappy

    def _predictors(self, settings: ImputationSettings, rng: np.random.Generator) -> np.ndarray:
        shape, correlation = (settings.n_rows, 3), _CORRELATION
        if self.family == "wide":
            shape, correlation = (settings.wide_rows, settings.wide_columns), _WIDE_CORRELATION
        X = rng.normal(size=shape)
        if not self.serial:
            shared = rng.normal(size=(len(X), 1))
            return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * X
        for j in range(1, shape[1]):
            X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
        return X


SCENARIOS = (
    *(
        Scenario(family, f"{family.capitalize()}, {name}", mechanism, strength, model=model)
        for family, model in (("linear", LINEAR), ("logistic", LOGISTIC))
        for name, mechanism, strength in (
            ("MCAR", "mcar", 0),
            ("MAR with slope 1", "mar", 1),
            ("MAR with slope 2", "mar", 2),
        )
    ),
    Scenario("mnar", "Linear, MNAR: missing y higher by 1", "shift", known={"delta": {0: _SHIFT}}),
    Scenario("mnar", "Linear, MNAR: slope 1 on x1", "selection", 1, known={"selection": {1: 1.0}}),
    Scenario("wide", "Wide with one factor, MCAR", "mcar"),
    Scenario("wide", "Wide with one factor, MAR with slope 2", "mar", 2),
    Scenario("wide", "Wide and serial, MAR with slope 2", "mar", 2, serial=True),
)
