"""Every check of an imputation, on the loans of credit_data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gapwood.missing.diagnosis import missingness_regression
from gapwood.missing.little import little_test
from gapwood.missing.mice import MICE
from gapwood.missing.sensitivity import sensitivity_sweep
from gapwood.plots.imputation import (
    plot_imputations,
    plot_patterns,
    plot_residuals,
    plot_tipping_point,
    plot_traces,
)

_PREDICTORS = ["Income", "Assets", "Debt", "Amount", "Seniority"]
_MODELLED = ["Income", "Assets", "Debt"]


def check_loans(
    X: pd.DataFrame, y: Any, seed: int
) -> tuple[dict[str, pd.DataFrame], dict[str, Figure]]:
    """Tables and figures by name. The analysis is a logistic regression of a bad loan."""
    from statsmodels.discrete.discrete_model import Logit

    def analysis(table: pd.DataFrame) -> Any:
        return Logit(table["Bad"], table[_PREDICTORS].astype(float).assign(const=1.0)).fit(disp=0)

    loans = X.assign(Bad=np.asarray(y, dtype=float))
    imputer = MICE(n_sweeps=30, random_state=seed, n_jobs=1)
    completed = imputer.fit_draw(loans)
    sweep = sensitivity_sweep(
        loans[[*_PREDICTORS, "Bad"]],
        analysis,
        "Income",
        delta=[-100, -50, 100, 200, 300, 400],
        selection=[-0.01, -0.005, 0.005, 0.01],
        variance_inflation=[2, 4, 8],
        prior_strength=[0.1, 100, 10_000],
        imputer=MICE(n_imputations=5, n_sweeps=3, n_jobs=1, random_state=seed),
    )
    little = little_test(loans)._asdict()
    tables = {
        "little": pd.DataFrame([little]).drop(columns="columns"),
        "missingness": missingness_regression(loans, "Income").reset_index(),
        "sensitivity": sweep,
    }
    figures = {
        "patterns": plot_patterns(loans),
        "traces": plot_traces(imputer, _MODELLED[:2]),
        "distributions": plot_imputations(loans, completed),
        "residuals": plot_residuals(imputer.residuals(loans, _MODELLED)),
        "tipping": plot_tipping_point(sweep, "Income"),
    }
    return tables, figures
