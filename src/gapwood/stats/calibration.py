"""Calibration bins and the Hosmer-Lemeshow test."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import fft, special

from gapwood.settings import check_count
from gapwood.stats.counts import wilson
from gapwood.stats.inputs import as_outcomes, as_risks, check_same_rows


class Calibration(NamedTuple):
    statistic: float
    df: int
    p_value: float
    simulated_p_value: float
    bins: pd.DataFrame


def calibration_bins(
    y: Any, probabilities: Any, n_bins: int = 10, *, level: float = 0.95
) -> pd.DataFrame:
    """Tabulate predicted against observed rates, by quantile bins of the predictions.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    probabilities : array-like of shape (rows,) or (rows, 2)
        Of the positive class, or of both classes.
    n_bins : int, default=10
        Quantile bins of the predictions. Equal predictions share a bin, so there may be fewer.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    DataFrame
        For each bin: the `least` and `most` prediction, `rows`, `expected` and `observed`
        positives, the same as shares (`predicted`, `rate`), and Wilson's interval for the rate
        (`lower`, `upper`).

    Examples
    --------
    >>> from gapwood.stats.calibration import calibration_bins
    >>> calibration_bins([0, 0, 0, 1], [0.1, 0.2, 0.6, 0.7], 2)["rate"].tolist()
    [0.0, 0.5]
    """
    return _table(*_binned(y, probabilities, n_bins), level)


def hosmer_lemeshow(
    y: Any,
    probabilities: Any,
    n_bins: int = 10,
    *,
    held_out: bool = True,
    n_simulations: int = 9999,
    random_state: Any = 0,
) -> Calibration:
    """Test whether outcomes happen as often as predicted, over `calibration_bins`.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    probabilities : array-like of shape (rows,) or (rows, 2)
        Of the positive class, or of both classes.
    n_bins : int, default=10
        Quantile bins of the predictions. Equal predictions share a bin, so there may be fewer.
    held_out : bool, default=True
        Held-out predictions have one degree of freedom a bin. Those of the rows that the model was
        fitted on have two fewer, and p is NaN if that leaves none.
    n_simulations : int, default=9999
        Sets of outcomes drawn from the predictions, for the simulated p-value.
    random_state : int, Generator or None, default=0
        The seed of the simulation.

    Returns
    -------
    Calibration
        `statistic`, `df`, `p_value`, `simulated_p_value` and `bins`. The simulated p-value also
        holds where bins expect few positives. It is NaN for fitted rows, where each draw would need
        a refit.

    References
    ----------
    .. [1] Hosmer, D. W. and Lemeshow, S. (1980). Goodness of fit tests for the multiple logistic
       regression model. Communications in Statistics: Theory and Methods 9.

    Examples
    --------
    >>> from gapwood.stats.calibration import hosmer_lemeshow
    >>> test = hosmer_lemeshow([0, 1] * 50, [0.1] * 50 + [0.9] * 50)
    >>> test.df, test.p_value < 0.001
    (2, True)
    """
    check_count("n_simulations", n_simulations, 0)
    actual, risks, members = _binned(y, probabilities, n_bins)
    bins = _table(actual, risks, members, 0.95)
    expected, rows = bins["expected"].to_numpy(), bins["rows"].to_numpy()
    variance = expected * (rows - expected) / rows

    def chi_square(observed: np.ndarray) -> np.ndarray:
        # A bin of sure predictions adds nothing if they hold, and infinity if one fails.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.nansum((observed - expected) ** 2 / variance, axis=-1)

    statistic = float(chi_square(bins["observed"].to_numpy()))
    df = max(0, int(np.sum(variance > 0)) - (0 if held_out else 2))
    if df or np.isinf(statistic):
        p_value = float(special.chdtrc(max(df, 1), statistic))
    else:
        p_value = 1.0 if held_out else np.nan
    simulated = np.nan
    if held_out and n_simulations:
        rng = np.random.default_rng(random_state)
        draws = [_draw_totals(risks[members == b], n_simulations, rng) for b in range(len(bins))]
        reached = int(np.sum(chi_square(np.column_stack(draws)) >= statistic * (1 - 1e-9)))
        simulated = (reached + 1) / (n_simulations + 1)
    return Calibration(statistic, df, p_value, simulated, bins)


def _binned(y: Any, probabilities: Any, n_bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Outcomes, predictions and each row's bin. Bins are closed on the right and never empty."""
    check_same_rows(y=y, probabilities=probabilities)
    actual, risks = as_outcomes("y", y), as_risks("probabilities", probabilities)
    n_bins = check_count("n_bins", n_bins, 1)
    cuts = np.quantile(risks, np.arange(n_bins + 1) / n_bins)
    used, members = np.unique(np.searchsorted(np.unique(cuts)[1:], risks), return_inverse=True)
    if len(used) < min(3, n_bins):
        # The usual rule joins a much-repeated lowest value to the next, which would leave the
        # two predictions of a one-split tree in one bin and hide any error in them.
        members = np.unique(np.searchsorted(cuts[1:], risks), return_inverse=True)[1]
    return actual, risks, members


def _table(
    actual: np.ndarray, risks: np.ndarray, members: np.ndarray, level: float
) -> pd.DataFrame:
    grouped = pd.Series(risks).groupby(members)
    bins = grouped.agg(least="min", most="max", rows="size", expected="sum")
    bins["observed"] = np.bincount(members[actual], minlength=len(bins))
    bins["predicted"] = bins["expected"] / bins["rows"]
    bins["rate"] = bins["observed"] / bins["rows"]
    bins["lower"], bins["upper"] = wilson(bins["rate"], bins["rows"], level)
    return bins.reset_index(drop=True)


def _draw_totals(risks: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draws of the number of positives, from its exact distribution rather than row by row."""
    unsure = risks[(risks > 0) & (risks < 1)]
    padded = np.pad(unsure, (0, (1 << len(unsure).bit_length()) - len(unsure)))
    masses = np.column_stack([1 - padded, padded])
    while len(masses) > 1:
        width = 2 * masses.shape[1] - 1
        length = fft.next_fast_len(width, real=True)
        spectra = fft.rfft(masses, length)
        masses = fft.irfft(spectra[::2] * spectra[1::2], length)[:, :width]
    mass = np.maximum(masses[0, : len(unsure) + 1], 0)
    return np.sum(risks == 1) + rng.choice(len(mass), size, p=mass / mass.sum())
