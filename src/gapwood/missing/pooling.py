"""Rubin's rules: one answer from the analyses of several imputed tables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from gapwood.missing.fits import read_fit
from gapwood.settings import check_level


class PooledTest(NamedTuple):
    statistic: float  # F
    df_numerator: int
    df_denominator: float
    p_value: float
    riv: float


class _Analyses(NamedTuple):
    terms: pd.Index
    estimates: np.ndarray  # (imputations, terms)
    variances: np.ndarray  # the same, or (imputations, terms, terms)
    df_complete: np.ndarray  # for each term
    is_component: np.ndarray  # whether a term is a variance of random effects


def pool(
    estimates: Any, variances: Any = None, df_complete: float | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Pool the analyses of several imputed tables by Rubin's rules.

    Parameters
    ----------
    estimates : list of statsmodels or lifelines fits, or array-like
        One fit for each imputation; or estimates of shape (imputations,) or (imputations, terms).
        Labelled terms are matched by name.
    variances : array-like or None, default=None
        The estimates' squared standard errors, or covariance matrices. None for fitted results.
    df_complete : float or None, default=None
        The degrees of freedom without gaps. By default they follow from the fits' rows, trials,
        events or clusters. For bare estimates they are infinite.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    DataFrame
        A row for each term: `estimate`, `std_error`, Barnard and Rubin's `df`, `lower`, `upper`,
        `statistic` and `p_value`; the variances `within`, `between` and `total`; `riv`, the
        relative increase in variance that the gaps cause; and `fmi`, the fraction of missing
        information. A mixed model's variances get no interval or test, being far from normal.

    References
    ----------
    .. [1] Rubin, D. B. (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.
    .. [2] Barnard, J. and Rubin, D. B. (1999). Small-sample degrees of freedom with multiple
       imputation. Biometrika 86.

    Examples
    --------
    >>> from gapwood import pool
    >>> pooled = pool([1.0, 1.2, 1.4], [0.04, 0.04, 0.04])
    >>> pooled[["estimate", "std_error", "fmi"]].round(2)
       estimate  std_error   fmi
    0       1.2       0.31  0.67
    """
    level = check_level(level)
    terms, estimates, variances, complete, is_component = _read(estimates, variances, df_complete)
    if variances.ndim == 3:
        variances = variances.diagonal(axis1=1, axis2=2)
    m, estimate = len(estimates), estimates.mean(axis=0)
    within, between = variances.mean(axis=0), (estimates - estimates[0]).var(axis=0, ddof=1)
    added = (1 + 1 / m) * between
    total = within + added
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.where(added > 0, added / total, 0.0)
        df = 1 / (share**2 / (m - 1) + 1 / _observed_df(complete, share))
        std_error = np.sqrt(total)
        tested_error = np.where(is_component, np.nan, std_error)
        statistic, riv = estimate / tested_error, share / (1 - share)
    margin = stdtrit(df, (1 + level) / 2) * tested_error
    columns = {
        "estimate": estimate,
        "std_error": std_error,
        "df": df,
        "lower": estimate - margin,
        "upper": estimate + margin,
        "fmi": share + (1 - share) * 2 / (df + 3),
        "statistic": statistic,
        "p_value": 2 * stdtr(df, -np.abs(statistic)),
        "riv": riv,
        "within": within,
        "between": between,
        "total": total,
    }
    return pd.DataFrame(np.column_stack(list(columns.values())), terms, list(columns))


def pool_test(
    estimates: Any,
    covariances: Any = None,
    df_complete: float | None = None,
    *,
    terms: Any = None,
    null: Any = 0.0,
) -> PooledTest:
    """Test several pooled terms together, by the multivariate Wald test (D1).

    The degrees of freedom are those of [1]_, or of [2]_ when `df_complete` is finite.

    Parameters
    ----------
    estimates : list of statsmodels or lifelines fits, or array-like
        One fit for each imputation; or estimates of shape (imputations,) or (imputations, terms).
        Labelled terms are matched by name.
    covariances : array-like or None, default=None
        Of shape (imputations, terms, terms). None for fitted results.
    df_complete : float or None, default=None
        The degrees of freedom without gaps. By default as in `pool`: the fewest of any term.
    terms : list or None, default=None
        The terms to test. By default, all but a mixed model's variances.
    null : float or array-like, default=0.0
        Their values under the null hypothesis.

    Returns
    -------
    PooledTest
        The F `statistic`, `df_numerator`, `df_denominator`, `p_value`, and `riv`, the mean relative
        increase in variance.

    References
    ----------
    .. [1] Li, K. H., Raghunathan, T. E. and Rubin, D. B. (1991). Large-sample significance levels
       from multiply imputed data using moment-based statistics and an F reference distribution.
       Journal of the American Statistical Association 86.
    .. [2] Reiter, J. P. (2007). Small-sample degrees of freedom for multi-component significance
       tests with multiple imputation for missing data. Biometrika 94.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import pool_test
    >>> estimates = [[1.0, 0.1], [1.1, 0.0], [0.9, 0.2]]
    >>> test = pool_test(estimates, [0.04 * np.eye(2)] * 3)
    >>> round(test.statistic, 2), test.df_numerator
    (9.47, 2)
    """
    known, estimates, covariances, complete, is_component = _read(
        estimates, covariances, df_complete
    )
    if terms is None:
        terms = known[~is_component]
    terms = [terms] if np.isscalar(terms) else list(terms)
    places = known.get_indexer(terms)
    if not terms or (places < 0).any() or len(set(places)) < len(places):
        raise ValueError(f"terms must be distinct and among {known.tolist()}, not {terms}.")
    estimates = estimates[:, places]
    if covariances.ndim == 3:
        within = covariances.mean(axis=0)[np.ix_(places, places)]
    elif len(places) == 1:
        within = covariances.mean(axis=0)[None, places]
    else:
        raise ValueError("A test of several terms needs covariance matrices, not only variances.")
    (m, k), sds = estimates.shape, np.sqrt(within.diagonal())
    if (sds == 0).any() or np.linalg.matrix_rank(within / np.outer(sds, sds), 1e-10) < k:
        raise ValueError(f"The terms {terms} are collinear, so they cannot be tested together.")
    between = np.atleast_2d(np.cov(estimates, rowvar=False))
    riv = float((1 + 1 / m) * np.trace(np.linalg.solve(within, between)) / k)
    distance = estimates.mean(axis=0) - null
    statistic = float(distance @ np.linalg.solve(within, distance) / (k * (1 + riv)))
    df = _denominator_df(k, m, riv, complete[places].min())
    p_value = chdtrc(k, k * statistic) if np.isinf(df) else fdtrc(k, df, statistic)
    return PooledTest(statistic, k, df, float(p_value), riv)


def _observed_df(df_complete: Any, share: Any) -> Any:
    with np.errstate(invalid="ignore"):
        df = (df_complete + 1) / (df_complete + 3) * df_complete * (1 - share)
    return np.where(np.isinf(df_complete), np.inf, df)


def _denominator_df(k: int, m: int, riv: float, df_complete: float) -> float:
    t, adjusted = k * (m - 1), _observed_df(df_complete, 0.0)
    if riv < 1e-12:
        return float(adjusted)
    if t > 4:
        a = riv * t / (t - 2)
        two, four = adjusted - 2 * (1 + a), adjusted - 4 * (1 + a)
        if 0 < four < np.inf:
            correction = two / ((1 + a) ** 2 * four) + 8 * two / ((1 + a) * four**2)
            correction += 4 / ((1 + a) * four) + 4 / (four * two) + 16 * two / four**3 + 8 / four**2
            return float(4 + 1 / (1 / four + a**2 * correction / (t - 4)))
        large = 4 + (t - 4) * (1 + 1 / a) ** 2
    else:
        large = t * (1 + 1 / k) * (1 + 1 / riv) ** 2 / 2
    # Where Reiter's approximation does not exist, combine as Barnard and Rubin do for one term.
    return float(1 / (1 / large + 1 / _observed_df(df_complete, riv / (1 + riv))))


def _read(estimates: Any, variances: Any, df_complete: float | None) -> _Analyses:
    if not isinstance(estimates, pd.DataFrame | np.ndarray):
        estimates = list(estimates) if np.iterable(estimates) else [estimates]
    if len(estimates) < 2:
        raise ValueError(f"Pooling needs at least two imputations, not {len(estimates)}.")
    own_df: Any = [np.inf]
    components: Any = [()]
    if variances is None:
        estimates, variances, own_df, components = zip(*map(read_fit, estimates), strict=True)

    terms = None
    if isinstance(estimates, pd.DataFrame):
        terms = estimates.columns
    elif isinstance(estimates[0], pd.Series):
        terms = estimates[0].index
    values, covariances = _aligned(estimates, terms), _aligned(variances, terms)
    if values.ndim == 1:
        values, covariances = values[:, None], covariances.reshape(-1, 1)
    if values.ndim != 2 or covariances.shape not in (
        values.shape,
        (*values.shape, values.shape[1]),
    ):
        raise ValueError(
            f"Estimates of shape {values.shape} do not fit variances of shape {covariances.shape}: "
            "both need one entry for each imputation first, then one for each term."
        )
    terms = pd.RangeIndex(values.shape[1]) if terms is None else terms
    complete = _aligned(own_df, terms).min(axis=0) if df_complete is None else df_complete
    if not np.all(complete > 0):
        raise ValueError(f"df_complete must be above 0, not {np.min(complete):g}.")
    is_component = np.array([term in components[0] for term in terms])
    diagonal = covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)
    # A variance that is estimated at 0 has no standard error, which does the other terms no harm.
    has_error = np.isfinite(diagonal) & (diagonal >= 0)
    if (bad := ~(np.isfinite(values) & (has_error | is_component))).any():
        imputation, term = np.argwhere(bad)[0]
        raise ValueError(
            f"Term {terms[term]!r} has the estimate {values[imputation, term]} and the variance "
            f"{diagonal[imputation, term]} in imputation {imputation + 1}; that cannot be pooled."
        )
    covariances[~has_error] = np.nan
    return _Analyses(terms, values, covariances, np.full(len(terms), complete, float), is_component)


def _aligned(items: Any, terms: pd.Index | None) -> np.ndarray:
    """An array with imputations first, and labelled terms matched by name."""

    def ordered(item: Any) -> Any:
        if terms is None or not isinstance(item, pd.Series | pd.DataFrame):
            return item
        if item.index.equals(terms) and item.axes[-1].equals(terms):
            return item.to_numpy()
        if odd := set(item.index) ^ set(terms):
            raise ValueError(f"Some imputations lack the terms {sorted(odd, key=str)}.")
        return item.loc[terms] if isinstance(item, pd.Series) else item.loc[terms, terms]

    if isinstance(items, pd.DataFrame):
        items = [row for _, row in items.iterrows()]
    return np.array([ordered(item) for item in items], dtype=np.float64)
