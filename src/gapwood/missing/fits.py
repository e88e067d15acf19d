"""What `pool` needs of a statsmodels or lifelines fit: terms, covariances, degrees of freedom."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Fit(NamedTuple):
    estimates: Any
    covariance: Any  # only the variances, where the library keeps no more
    df: Any  # without gaps: one number, or a Series by term
    components: tuple[Any, ...] = ()  # the terms that are variances of random effects


def read_fit(fit: Any) -> Fit:
    if isinstance(fit, Fit):
        return fit
    if hasattr(fit, "variance_matrix_"):
        return _lifelines(fit)
    if not hasattr(fit, "cov_params"):
        raise TypeError(
            "Give fitted results of statsmodels or lifelines, or estimates and their variances."
        )
    if hasattr(fit, "cov_re"):
        return _mixed(fit)
    estimates, covariance = fit.params, fit.cov_params()
    model = getattr(fit, "model", None)
    if np.ndim(estimates) == 2:  # multinomial: only the covariances, if any, name the classes
        estimates = pd.DataFrame(estimates).unstack()
        estimates.index = getattr(covariance, "index", estimates.index)
    elif hasattr(model, "surv") and isinstance(fit.model.data.orig_exog, pd.DataFrame):
        estimates = pd.Series(estimates, names := fit.model.exog_names)
        covariance = pd.DataFrame(covariance, names, names)
    return Fit(estimates, covariance, _degrees_of_freedom(fit, model))


def between_within_df(design: np.ndarray, groups: np.ndarray, slopes: Any = False) -> np.ndarray:
    """For each fixed term of a mixed model, as in Pinheiro and Bates (2000), section 2.4.2.

    The groups alone inform a term that is constant within them, or that has random `slopes`.
    """
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    constant = (design == design[firsts][codes]).all(axis=0)
    between = len(firsts) - max(constant.sum(), 1)
    within = len(design) - len(firsts) - (~constant).sum()
    return np.maximum(np.where(constant | slopes, between, within), 1).astype(float)


def _degrees_of_freedom(fit: Any, model: Any) -> float:
    if (clustered := getattr(fit, "df_resid_inference", None)) is not None:
        return clustered
    if (groups := getattr(model, "groups", None)) is not None:  # GEE, or PHReg with groups
        return len(np.unique(groups)) - 1
    if hasattr(model, "surv"):
        return max(model.status.sum() - len(fit.params), 1)
    df = getattr(fit, "df_resid", np.inf)
    # A row may hold many trials or events. They count unless the errors rest on the rows' scatter.
    if getattr(fit, "cov_type", "") != "nonrobust" or getattr(fit, "scale", None) != 1:
        return df
    family = type(getattr(model, "family", model)).__name__
    if family == "Binomial" and hasattr(model, "n_trials"):
        return max(df, np.sum(model.n_trials * model.iweights) - len(fit.params))
    return np.inf if family == "Poisson" else df


def _mixed(fit: Any) -> Fit:
    """MixedLM's `params` hold each variance as a multiple of the residual one.

    The delta method brings their covariances to the outcome's units. `summary` multiplies the
    errors by the residual sd instead, so that its z changes with those units.
    """
    model, k = fit.model, fit.k_fe
    params, ratios = np.array(fit.params), np.array(fit.params)[k:]

    def scale_at(moved: np.ndarray) -> float:
        unpacked = type(fit.params_object).from_packed(moved, k, fit.k_re, False, has_fe=False)
        return model.get_scale(np.asarray(fit.fe_params), unpacked.cov_re, unpacked.vcomp)

    steps = 1e-6 * np.maximum(np.abs(ratios), 1e-2)
    moves = np.array([scale_at(ratios + step) for step in np.diag(steps)]) - scale_at(ratios)
    jacobian = np.eye(len(params))
    jacobian[k:, k:] = fit.scale * jacobian[k:, k:] + np.outer(ratios, moves / steps)
    covariance = jacobian @ np.asarray(fit.cov_params()) @ jacobian.T
    params[k:] *= fit.scale
    covariance[k:, k:] += 2 * np.outer(params[k:], params[k:]) / (fit.nobs - k * fit.reml)

    terms = getattr(fit.params, "index", pd.RangeIndex(len(params)))
    random = model.exog_re.T if fit.k_re else []
    slopes = [any(np.array_equal(term, other) for other in random) for term in model.exog.T]
    df = np.full(len(params), model.n_groups - 1.0)
    df[:k] = between_within_df(model.exog, model.groups, np.array(slopes))
    labelled = pd.DataFrame(covariance, terms, terms)
    return Fit(pd.Series(params, terms), labelled, pd.Series(df, terms), tuple(terms[k:]))


def _lifelines(fit: Any) -> Fit:
    """A robust fit keeps the naive `variance_matrix_`, and of its sandwich only the errors."""
    summary, covariance = fit.summary, fit.variance_matrix_
    variances = summary["se(coef)"] ** 2
    is_naive = np.allclose(np.diagonal(covariance), variances, rtol=1e-9, atol=0)
    if getattr(fit, "cluster_col", None):
        df = len(np.unique(fit._clusters)) - 1
    else:
        df = max(np.sum(fit.event_observed * fit.weights) - len(summary), 1)
    return Fit(summary["coef"], covariance if is_naive else variances, df)
