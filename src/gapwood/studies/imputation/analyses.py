"""Analyses that plain chained equations get wrong, and how each fares after imputation.

Unless a design says otherwise, x loses about 30% of its cells, with P = expit(-1 + standardised y).
"""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from gapwood.analysis.imputation_plan import Plan, Stated
from gapwood.analysis.pooled_regression import Regression
from gapwood.missing.mice import MICE
from gapwood.parallel import one_blas_thread
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.imputation.settings import ImputationSettings

WHOLE, STATED, UNSTATED = "no gaps", "analysis stated", "nothing stated"
PLAIN, _MOST_PLAIN = "main effects only", 100  # a foil, whose bias shows in few replications
ICC = "intraclass correlation"

Tables = tuple[pd.DataFrame, pd.DataFrame]
"""A table without gaps, and the same with them."""


@dataclass(frozen=True)
class Design:
    name: str
    formula: str
    truth: Mapping[str, float]  # of the terms to score; the first is the one at stake
    draw: Callable[[int, Generator], Tables]
    derived: Mapping[str, str] = field(default_factory=dict)  # stated along with the formula


def _lost(whole: pd.DataFrame, rng: Generator, *columns: str, by: str = "y") -> pd.DataFrame:
    """`columns` lose their cells together."""
    driver = whole[by].to_numpy()
    gaps = rng.random(len(whole)) < expit(-1 + (driver - driver.mean()) / driver.std())
    return whole.assign(**{name: whole[name].mask(gaps) for name in columns})


def _interaction(n: int, rng: Generator) -> Tables:
    x, z = rng.normal(size=n), rng.integers(2, size=n)
    whole = pd.DataFrame({"y": (x + z + x * z) / 2 + rng.normal(size=n), "x": x, "z": z})
    return whole, _lost(whole, rng, "x")


def _continuous_interaction(n: int, rng: Generator) -> Tables:
    x, z = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], n).T
    whole = pd.DataFrame({"y": (x + z + x * z) / 2 + rng.normal(size=n), "x": x, "z": z})
    return whole, _lost(whole, rng, "x")


def _two_incomplete(n: int, rng: Generator) -> Tables:
    whole, gappy = _continuous_interaction(n, rng)
    return whole, _lost(gappy, rng, "z")


def _square(n: int, rng: Generator, logistic: bool = False) -> Tables:
    mean = ((x := rng.normal(size=n)) + x**2) / 2
    y = 1 * (rng.random(n) < expit(mean)) if logistic else mean + rng.normal(size=n)
    whole = pd.DataFrame({"y": y, "x": x, "x2": x**2})
    return whole, _lost(whole, rng, "x", "x2")


def _log_normal(n: int, rng: Generator) -> Tables:
    x = rng.lognormal(size=n)
    whole = pd.DataFrame({"y": x / 2 + rng.normal(size=n), "x": x})
    return whole, _lost(whole, rng, "x")


def _cox(n: int, rng: Generator) -> Tables:
    """A third of the rows are censored, and 40% of x is missing, by z."""
    x, z = rng.normal(size=n), rng.integers(2, size=n)
    ends, leaves = rng.exponential(np.exp(-x - z)), rng.exponential(1.5, n)
    whole = pd.DataFrame({"time": np.minimum(ends, leaves), "died": 1 * (ends < leaves)})
    whole = whole.assign(x=x, z=z)
    return whole, whole.assign(x=whole["x"].mask(rng.random(n) < 0.2 + 0.4 * z))


def _bmi(n: int, rng: Generator) -> Tables:
    """Rounded as a clinic records them."""
    height = rng.normal(1.7, 0.09, n).round(2)
    weight = (rng.lognormal(3.27, 0.17, n) * height**2).round(1)
    bmi = (weight / height**2).round(1)
    sbp = (100 + 0.8 * bmi + rng.normal(0, 12, n)).round()
    whole = pd.DataFrame({"sbp": sbp, "height": height, "weight": weight, "bmi": bmi})
    return whole, _lost(whole, rng, "weight", "bmi", by="sbp")


def _detection_limit(n: int, rng: Generator) -> Tables:
    """A third of the cells read <5."""
    log, z = rng.multivariate_normal([2.05, 0], [[1, 0.35], [0.35, 1]], n).T
    whole = pd.DataFrame({"y": (log + z) / 2 + rng.normal(size=n), "crp": np.exp(log), "z": z})
    return whole, whole.assign(crp=whole["crp"].astype(object).mask(whole["crp"] < 5, "<5"))


def _visits(n: int, rng: Generator) -> Tables:
    """`n` / 10 patients, seen four times. 30% of y is missing completely at random."""
    patient, visit = np.divmod(np.arange(4 * (n // 10)), 4)
    y = 0.3 * visit + rng.normal(size=n // 10)[patient] + rng.normal(size=len(visit))
    whole = pd.DataFrame({"patient": patient + 1, "trt": patient % 2, "visit": visit, "y": y})
    return whole, whole.assign(y=whole["y"].mask(rng.random(len(y)) < 0.3))


def _clustered(n: int, rng: Generator) -> Tables:
    """Ten rows a site. Sites differ in x as well as in y."""
    site = np.arange(n) // 10
    x, noise = rng.normal(size=(2, site[-1] + 1))[:, site] + rng.normal(size=(2, n))
    whole = pd.DataFrame({"site": site + 1, "x": x, "y": x / 2 + noise})
    return whole, _lost(whole, rng, "x")


_PRODUCT, _SQUARE = {"x:z": 0.5, "x": 0.5, "z": 0.5}, {"x2": 0.5, "x": 0.5}
DESIGNS = (
    Design("Interaction with a binary column", "y ~ x * z", _PRODUCT, _interaction),
    Design("Continuous interaction", "y ~ x * z", _PRODUCT, _continuous_interaction),
    Design("Continuous interaction, both incomplete", "y ~ x * z", _PRODUCT, _two_incomplete),
    Design("Square, linear", "y ~ x + x2", _SQUARE, _square, {"x2": "x ** 2"}),
    Design(
        "Square, logistic",
        "y ~ x + x2",
        _SQUARE,
        lambda n, rng: _square(n, rng, True),
        {"x2": "x ** 2"},
    ),
    Design("Log-normal covariate", "y ~ x", {"x": 0.5}, _log_normal),
    Design("Cox", "Surv(time, died) ~ x + z", {"x": 1.0, "z": 1.0}, _cox),
    Design("Derived BMI", "sbp ~ bmi", {"bmi": 0.8}, _bmi, {"bmi": "weight / height ** 2"}),
    Design("Detection limit", "y ~ log(crp) + z", {"log(crp)": 0.5, "z": 0.5}, _detection_limit),
    Design(
        "Visits, no treatment effect",
        "y ~ trt + visit + (1 | patient)",
        {"trt": 0.0, "visit": 0.3, ICC: 0.5},
        _visits,
    ),
    Design(
        "Visits, formula without the patient",
        "y ~ trt + visit",
        {"trt": 0.0, "visit": 0.3},
        _visits,
    ),
    Design("Clustered covariate", "y ~ x + (1 | site)", {"x": 0.5, ICC: 0.5}, _clustered),
)


def simulate_analyses(
    settings: ImputationSettings, seed: int, designs: Iterable[Design] = DESIGNS
) -> pd.DataFrame:
    """A row for each design, method, replication and term. Methods share tables."""
    parts = {}
    with one_blas_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # each finding, in every replication
        for design in designs:
            for replication in range(settings.analysis_replications):
                rng = np.random.default_rng(derive_seed(seed, design.name, replication))
                for method, pooled in _replicate(design, settings, rng, replication).items():
                    figures = pooled.set_index("term").loc[list(design.truth)]
                    figures = figures[["estimate", "lower", "upper"]]
                    parts[design.name, method, replication] = figures.assign(truth=design.truth)
    return pd.concat(parts, names=["data", "method", "replication"]).reset_index()


def _replicate(
    design: Design, settings: ImputationSettings, rng: Generator, number: int
) -> dict[str, Any]:
    """As `gapwood impute` plans it, with `--formula` and `--derived` or with no option."""
    whole, gappy = design.draw(settings.analysis_rows, rng)
    regression = Regression.of_formula(whole, design.formula)
    plans = {
        STATED: Plan(gappy, Stated(regression, derived=design.derived)),
        UNSTATED: Plan(gappy, Stated()),
    }
    regression = replace(regression, subjects=plans[STATED].subjects)
    pooled = {WHOLE: regression.pooled([whole, whole])}
    runs = {method: (plan.table, plan.settings) for method, plan in plans.items()}
    if number < _MOST_PLAIN:  # a limit is a gap, and the rows are taken to be independent
        runs[PLAIN] = (
            plans[STATED].measured.drop(columns=regression.subjects or []),
            {"discover": False},
        )
    for method, (table, given) in runs.items():
        sizes = settings.analysis_imputations, settings.n_sweeps
        imputer = MICE(*sizes, **given, for_new_rows=False, n_jobs=1, progress=False)
        tables = imputer.set_params(random_state=rng).fit_draw(table)
        rest = whole.drop(columns=list(table))
        pooled[method] = regression.pooled([copy.assign(**rest) for copy in tables])
    return pooled
