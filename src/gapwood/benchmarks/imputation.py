"""CPU time and error of MICE beside scikit-learn's IterativeImputer and R's mice and jomo."""

import subprocess
import tempfile
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapwood.analysis.pooled_regression import Regression
from gapwood.benchmarks.r_peers import Command
from gapwood.benchmarks.survey.shapes import correlated
from gapwood.datasets.loaders import bundled_table
from gapwood.missing.ampute import ampute
from gapwood.missing.mice import MICE
from gapwood.pipeline.clock import cpu_seconds

N_IMPUTATIONS = N_SWEEPS = 5

Timed = tuple[float, list[Any]]
"""CPU seconds, and the completed tables."""


def iterative_imputer(
    table: np.ndarray, seed: int, n_imputations: int, n_sweeps: int, **settings: Any
) -> list[np.ndarray]:
    """scikit-learn's imputer used for multiple imputation, as its guide describes."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    make = partial(IterativeImputer, sample_posterior=True, max_iter=n_sweeps, skip_complete=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        imputers = (make(random_state=seed + m, **settings) for m in range(n_imputations))
        return [imputer.fit_transform(table) for imputer in imputers]


def benchmark_imputation(
    real: pd.DataFrame,
    real_name: str,
    r_command: Command = None,
    *,
    long: tuple[int, int] = (10_000, 20),
    wide: tuple[int, int] = (200, 1_000),
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each table and method, at 5 imputations x 5 sweeps.

    `r_command` is Rscript and the path of imputation_mice.R; None leaves R out. A tenth of the
    cells of `real` are hidden. Errors are those of one imputation, averaged over the imputations:
    `rmse` in sds of the column, and `wrong_level` for categories.
    """
    rng = np.random.default_rng(seed)
    ours = {f"gapwood {m}": partial(_ours, method=m, seed=seed) for m in ("norm", "pmm", "auto")}
    _warm_up(real)
    cases: list[tuple[str, pd.DataFrame, float, dict[str, Callable[[pd.DataFrame], Timed]]]] = [
        (_name(long), correlated(*long, rng), 0.2, {**ours, "IterativeImputer": _scikit_learn}),
        (_name(wide), correlated(*wide, rng), 0.1, {**ours}),
        (real_name, real, 0.1, {"gapwood auto": ours["gapwood auto"]}),
    ]
    if r_command is not None:
        r_mice = partial(_r_mice, command=r_command, seed=seed)
        cases[0][3].update({f"R mice {m}": partial(r_mice, method=m) for m in ("norm", "pmm")})
        cases[1][3]["R mice pmm, quickpred (extrapolated from one sweep)"] = partial(
            r_mice, method="pmm", one_sweep=True
        )
        cases[2][3]["R mice default"] = partial(r_mice, method="default")
    rows = []
    for name, whole, rate, methods in cases:
        gappy = ampute(whole, "mcar", rate, random_state=rng)
        for method, run in methods.items():
            seconds, tables = run(gappy)
            rows.append(
                (f"{name}, {rate:.0%} hidden", method, seconds, *_errors(whole, gappy, tables))
            )
    return pd.DataFrame(rows, columns=["data", "method", "cpu_seconds", "rmse", "wrong_level"])


def benchmark_scaling(
    rows: Sequence[int] = (10_000, 100_000, 1_000_000), n_columns: int = 20, seed: int = 0
) -> pd.DataFrame:
    """CPU seconds as the rows grow, with 20% of the cells missing."""
    rng, records = np.random.default_rng(seed), []
    _warm_up(correlated(50, 3, rng))
    for n in rows:
        gappy = ampute(correlated(n, n_columns, rng), "mcar", 0.2, random_state=rng)
        for method in ("norm", "pmm", "auto"):
            seconds = _ours(gappy, method, seed)[0]
            records.append((f"gapwood {method}", n, seconds, 1e6 * seconds / n))
        _, gappy, formula = _survival_table(n, n_columns, rng)
        seconds = _stated(gappy, N_IMPUTATIONS, seed, analysis=formula, n_sweeps=N_SWEEPS)[0]
        records.append(("gapwood, Cox analysis stated", n, seconds, 1e6 * seconds / n))
    return pd.DataFrame(records, columns=["method", "rows", "cpu_seconds", "microseconds_a_row"])


def benchmark_cox(
    r_command: Command = None, shape: tuple[int, int] = (10_000, 20), seed: int = 0
) -> pd.DataFrame:
    """Ten imputations, each imputer with its own default number of sweeps."""
    whole, gappy, formula = _survival_table(*shape, np.random.default_rng(seed))
    runs = {"gapwood, analysis stated": _stated(gappy, 10, seed, analysis=formula)}
    if r_command is not None:
        runs["R mice default"] = _r_mice(gappy, r_command, "default", seed, (10, 5))
    regression, rows = Regression.of_formula(whole, formula), []
    aim = regression.pooled([whole, whole])["estimate"]
    for method, (seconds, tables) in runs.items():
        ratio = regression.pooled(tables)["estimate"] @ aim / (aim @ aim)
        rows.append((f"{_name(shape)}, 20% of covariates hidden", method, seconds, ratio))
    return pd.DataFrame(rows, columns=["data", "method", "cpu_seconds", "ratio_to_no_gaps"])


def benchmark_clusters(
    r_command: Command = None, n_imputations: int = 40, seed: int = 0
) -> pd.DataFrame:
    """A mixed model of the GCSE scores of 1,905 pupils in 73 schools, whose gaps are real.

    Each imputer has its default length: 1,000 iterations a copy for jomo, and 5 sweeps for mice.
    Like them, `cluster=` lets the slope between schools differ from that within; the analysis
    does not. `z` is the difference from the first, in Monte Carlo errors.
    """
    pupils = bundled_table("mlmRev", "Gcsemv")
    gappy = pupils[["school", "written", "course"]].assign(girl=1 * (pupils["gender"] == "F"))
    regression = Regression.of_formula(gappy, formula := "written ~ course + girl + (1 | school)")
    runs = {
        "gapwood, cluster stated": _stated(gappy, n_imputations, seed, cluster="school"),
        "gapwood, analysis stated": _stated(gappy, n_imputations, seed, analysis=formula),
    }
    if r_command is not None:
        runs["R jomo"] = _r_mice(gappy, r_command, "jomo", seed, (n_imputations, 1000))
        runs["R mice 2l.pan"] = _r_mice(gappy, r_command, "2l.pan", seed, (n_imputations, 5))
    parts: dict[str, pd.DataFrame] = {}
    for method, (seconds, tables) in runs.items():
        part = regression.pooled(tables).set_index("term")[["estimate", "std_error"]]
        each = [regression.pooled([table, table])["estimate"] for table in tables]
        part["monte_carlo_error"] = np.std(each, axis=0, ddof=1) / np.sqrt(n_imputations)
        ours = next(iter(parts.values()), part)
        error = np.hypot(part["monte_carlo_error"], ours["monte_carlo_error"])
        z = (part["estimate"] - ours["estimate"]) / error
        parts[method] = part.assign(z=z.where([part is not ours] * len(z)), cpu_seconds=seconds)
    table = pd.concat(parts, names=["method"]).reset_index()
    table.insert(0, "data", "mlmRev::Gcsemv")
    return table


def _survival_table(
    n_rows: int, n_columns: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """A table, the same with a fifth of each covariate's cells hidden, and its Cox formula."""
    X = correlated(n_rows, n_columns - 2, rng)
    ends = rng.exponential(np.exp(-X.to_numpy() @ np.resize([0.5, -0.25, 0], X.shape[1])))
    leaves = rng.exponential(2, n_rows)
    outcome = {"time": np.minimum(ends, leaves), "died": 1 * (ends < leaves)}
    gappy = ampute(X, "mcar", 0.2, random_state=rng)
    return X.assign(**outcome), gappy.assign(**outcome), f"Surv(time, died) ~ {' + '.join(X)}"


def _stated(gappy: pd.DataFrame, count: int, seed: int, **settings: Any) -> Timed:
    imputer = MICE(1, **settings, for_new_rows=False, random_state=seed, n_jobs=1, progress=False)
    imputer.fit(gappy.head(2000))  # so that no clock runs while kernels load
    return cpu_seconds(lambda: imputer.set_params(n_imputations=count).fit_draw(gappy))


def _name(shape: tuple[int, int]) -> str:
    return f"simulated {shape[0]:,} x {shape[1]:,}"


def _warm_up(real: pd.DataFrame) -> None:
    """Kernels are compiled or loaded, and modules imported, before any clock starts."""
    rng = np.random.default_rng(0)
    for table in (real.head(1200), correlated(30, 40, rng), correlated(10_000, 3, rng)):
        for method in ("pmm", "auto"):
            MICE(1, 1, method).fit(gappy := ampute(table, random_state=rng))
    iterative_imputer(gappy.to_numpy(), 0, 1, 1)


def _ours(gappy: pd.DataFrame, method: str, seed: int) -> Timed:
    imputer = MICE(N_IMPUTATIONS, N_SWEEPS, method, random_state=seed, n_jobs=1, progress=False)
    return cpu_seconds(lambda: imputer.fit_draw(gappy))


def _scikit_learn(gappy: pd.DataFrame) -> Timed:
    return cpu_seconds(lambda: iterative_imputer(gappy.to_numpy(), 0, N_IMPUTATIONS, N_SWEEPS))


def _r_mice(
    gappy: pd.DataFrame,
    command: Sequence[str | Path],
    method: str,
    seed: int,
    asked: tuple[int, int] = (N_IMPUTATIONS, N_SWEEPS),
    one_sweep: bool = False,
) -> Timed:
    """`asked` is imputations and sweeps. With `one_sweep`, their time is extrapolated from one."""
    sizes = (1, 1) if one_sweep else asked
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain = gappy.set_axis([f"v{j}" for j in range(gappy.shape[1])], axis=1)
        plain.to_csv(folder / "gappy.csv", index=False)
        arguments = [*command, folder, method, *sizes, seed, "quickpred" if one_sweep else "all"]
        subprocess.run(list(map(str, arguments)), check=True, stdout=subprocess.DEVNULL)
        set_up, sweeps = pd.read_csv(folder / "seconds.csv").iloc[0]
        tables = [
            pd.read_csv(folder / f"{m + 1}.csv", keep_default_na=False, na_values=[""])
            for m in range(sizes[0])
        ]
    named = [table.set_axis(gappy.columns, axis=1) for table in tables]
    return set_up + sweeps * np.prod(asked) / np.prod(sizes), named


def _errors(whole: pd.DataFrame, gappy: pd.DataFrame, tables: list[Any]) -> tuple[float, float]:
    squares, wrong = [], []
    hidden = (gappy.isna() & whole.notna()).to_numpy()
    for table in map(pd.DataFrame, tables):
        for j, (_, cells) in enumerate(whole.items()):
            truth, imputed = cells[hidden[:, j]].to_numpy(), table.iloc[hidden[:, j], j].to_numpy()
            if cells.dtype.kind in "iuf":
                squares.append(((imputed.astype(float) - truth) / cells.std()) ** 2)
            else:
                wrong.append(imputed.astype(str) != truth.astype(str))
    square, share = (
        np.concatenate(parts).mean() if parts else np.nan for parts in (squares, wrong)
    )
    return float(np.sqrt(square)), float(share)
