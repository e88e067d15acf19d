"""Where the gaps are, what predicts them, and whether residuals are normal."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve
from scipy.special import ndtr

from gapwood.missing.conditionals.glm import find_mode, prior_precisions
from gapwood.missing.conditionals.logistic import multinomial_loss
from gapwood.missing.design import CENTRE, COLUMN, FACTOR, INTERCEPT, LEVEL, NUMBER, Design
from gapwood.missing.profile import profile_column
from gapwood.table.frames import as_frame
from gapwood.table.names import ColumnNames
from gapwood.table.schema import Schema

_MOST_TERMS = 500
_SHAPIRO_MOST = 5000  # beyond this its p-value is not calibrated
_SEPARATION_SD = 25.0  # a standard error this large means that no finite estimate exists


def missing_patterns(X: Any) -> pd.DataFrame:
    """Count the patterns of missing cells.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, columns)
        The table.

    Returns
    -------
    DataFrame of bool
        A row for each pattern, the commonest first, indexed by its count. True is missing.

    Examples
    --------
    >>> import pandas as pd
    >>> from gapwood import missing_patterns
    >>> patterns = missing_patterns(pd.DataFrame({"a": [1, None, 3], "b": [1, 2, 3]}))
    >>> patterns["a"].to_dict()
    {2: False, 1: True}
    """
    frame = as_frame(X)
    gaps = frame.isna().to_numpy(dtype=bool)
    firsts, _, counts = gap_patterns(gaps)
    order = np.argsort(-counts, kind="stable")
    return pd.DataFrame(gaps[firsts[order]], pd.Index(counts[order], name="rows"), frame.columns)


def gap_patterns(gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pattern's first row, each row's pattern, and the patterns' counts."""
    packed = np.ascontiguousarray(np.packbits(gaps, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]


def missingness_regression(X: Any, column: Any, predictors: Any = None) -> pd.DataFrame:
    """Fit the logistic regression of whether a column is missing.

    A predictor's own gaps count as its mean. If the maximum likelihood does not exist, by
    separation or collinearity, a weak prior is used.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, columns)
        The table.
    column : column name
        The column whose gaps are modelled. It needs both gaps and observed cells.
    predictors : list or None, default=None
        The columns that predict them. By default, all the others.

    Returns
    -------
    DataFrame
        A row for each term. `estimate` is in log odds for one unit, or for a level against the
        commonest; `per_sd` is for one standard deviation of a number. `std_error`, `statistic` and
        `p_value` are Wald's, and `penalised` says whether the prior was used.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import missingness_regression
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> X = pd.DataFrame({"x": z + noise, "z": z})
    >>> X.loc[z + noise > 0.5, "x"] = np.nan
    >>> print(missingness_regression(X, "x").loc["z", "p_value"] < 0.01)
    True
    """
    schema = Schema.learn(X)
    table, names = schema.encode(X).T, ColumnNames(schema.names)
    target = names.position("column", column)
    gaps = np.isnan(table[target])
    if gaps.all() or not gaps.any():
        raise ValueError(f"Column {column!r} must have both gaps and observed cells.")
    listed = [INTERCEPT]
    others = range(len(table)) if predictors is None else names.positions("predictors", predictors)
    for j in dict.fromkeys(j for j in others if j != target):
        listed.extend(profile_column(j, schema.columns[j], table[j, ~np.isnan(table[j])])[1])
    if len(listed) > (most := min(_MOST_TERMS, len(gaps) // 3)):
        raise ValueError(
            f"{len(listed)} terms are too many for this regression; the limit on {len(gaps)} rows "
            f"is {most}. Name the predictors."
        )
    terms = np.array(listed, dtype=np.float64)
    design = Design(table, np.arange(len(gaps), dtype=np.uint32), terms)
    loss, start = multinomial_loss(design, gaps[None]), np.zeros(len(terms))
    for penalised in (False, True):
        precisions = prior_precisions(len(terms), 1.0) * (1.0 if penalised else 1e-6)
        mode, upper = find_mode(loss, start, precisions, tolerance=1e-10)
        covariance = cho_solve((upper, False), np.eye(len(terms)))
        if covariance.diagonal().max() < _SEPARATION_SD**2:
            break

    to_units = np.diag(terms[:, FACTOR])
    to_units[0, 1:] = -terms[1:, CENTRE] * terms[1:, FACTOR]
    estimate = to_units @ mode
    std_error = np.sqrt(((to_units @ covariance) * to_units).sum(axis=1))
    labels, sds = ["intercept"], [np.nan]
    for term in terms[1:]:
        source, number = schema.columns[int(term[COLUMN])], term[LEVEL] == NUMBER
        labels.append(
            source.name if number else f"{source.name}: {source.levels[int(term[LEVEL])]}"
        )
        sds.append(np.nanstd(table[int(term[COLUMN])]) if number else np.nan)
    columns = {
        "estimate": estimate,
        "std_error": std_error,
        "statistic": estimate / std_error,
        "p_value": 2 * ndtr(-np.abs(estimate / std_error)),
        "per_sd": estimate * sds,
        "penalised": penalised,
    }
    return pd.DataFrame(columns, pd.Index(labels, name="term", tupleize_cols=False))


def normality_tests(residuals: Any) -> pd.DataFrame:
    """Test each column of residuals for normality, by Shapiro and Wilk's test.

    Of more than 5,000 residuals, a fixed random sample of that size is tested.

    Parameters
    ----------
    residuals : DataFrame or array-like
        Such as `MICE.residuals` gives. Gaps are skipped.

    Returns
    -------
    DataFrame
        A row for each column: `n`, `statistic`, `p_value`, `skewness` and `excess_kurtosis`.

    References
    ----------
    .. [1] Shapiro, S. S. and Wilk, M. B. (1965). An analysis of variance test for normality
       (complete samples). Biometrika 52.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import normality_tests
    >>> skewed = np.random.default_rng(0).exponential(size=200)
    >>> print(normality_tests({"income": skewed}).loc["income", "p_value"] < 0.001)
    True
    """
    from scipy import stats

    rows = []
    for _, cells in (frame := pd.DataFrame(residuals)).items():
        values = cells.dropna().to_numpy(dtype=np.float64)
        if len(values) < 3 or np.ptp(values) == 0:
            rows.append([len(values), *[np.nan] * 4])
            continue
        tested = np.random.default_rng(0).permutation(values)[:_SHAPIRO_MOST] / np.ptp(values)
        rows.append(
            [len(values), *stats.shapiro(tested), stats.skew(values), stats.kurtosis(values)]
        )
    names = ["n", "statistic", "p_value", "skewness", "excess_kurtosis"]
    return pd.DataFrame(rows, frame.columns, names)
