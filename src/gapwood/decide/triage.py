"""Cases sorted into low, moderate and high risk, and the loss that this saves."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from gapwood.decide.costs import Costs
from gapwood.settings import check_number
from gapwood.stats.entropy import entropy
from gapwood.stats.inputs import as_outcomes, as_risks, check_same_rows
from gapwood.stats.means import holm, mean_interval, paired_test

RISKS = ("low", "moderate", "high")
ACTIONS = MappingProxyType({"low": "approve", "moderate": "review", "high": "intervene"})
_DEFAULT_COSTS = Costs()


def triage(
    probability: Any,
    lower: Any,
    upper: Any,
    costs: Costs = _DEFAULT_COSTS,
    *,
    actions: Mapping[str, str] = ACTIONS,
) -> pd.DataFrame:
    """Sort cases into low, moderate and high risk, by expected cost.

    A case is of moderate risk if its interval crosses `costs.threshold`, so that the model cannot
    tell which action is cheaper, and a review is expected to save at least what it costs. Otherwise
    it is of high risk above the threshold and of low risk at or below it.

    Parameters
    ----------
    probability : array-like of shape (rows,) or (rows, 2)
        Of the positive class, or of both classes.
    lower, upper : array-like
        Its credible interval, shaped likewise.
    costs : Costs, default=Costs()
        The loss of each action.
    actions : dict, default=ACTIONS
        The name of the action for "low", "moderate" and "high" risk: by default approve, review and
        intervene.

    Returns
    -------
    DataFrame
        `probability`, `lower`, `upper`, `entropy`, `risk`, `action` and `expected_loss`.

    Examples
    --------
    >>> from gapwood.decide.costs import Costs
    >>> from gapwood.decide.triage import triage
    >>> costs = Costs(miss=4, false_alarm=1)
    >>> cases = triage([0.05, 0.2, 0.9], [0.0, 0.1, 0.8], [0.1, 0.3, 1.0], costs)
    >>> cases["action"].tolist()
    ['approve', 'review', 'intervene']
    """
    inputs = {"probability": probability, "lower": lower, "upper": upper}
    cases = _cases(**inputs)
    if (cases["lower"] > cases["upper"]).any():
        raise ValueError("lower must not exceed upper.")
    # A skewed posterior can have its mean outside its interval, so all three must agree.
    above = cases[list(inputs)].to_numpy() > costs.threshold
    mean, high = cases["probability"].to_numpy(), above[:, 0]
    pays = costs.loss(mean, high, reviewed=True) <= costs.least_loss(mean)
    moderate = above.any(axis=1) & ~above.all(axis=1) & pays
    return _decided(cases, ~high & ~moderate, high & ~moderate, costs, actions)


def triage_as_published(
    probability: Any,
    costs: Costs = _DEFAULT_COSTS,
    *,
    low: float = 0.3,
    high: float = 0.7,
    max_entropy: float = 0.5,
    actions: Mapping[str, str] = ACTIONS,
) -> pd.DataFrame:
    """Sort cases by paper 1's fixed thresholds on probability and entropy.

    Parameters
    ----------
    probability : array-like of shape (rows,) or (rows, 2)
        Of the positive class, or of both classes.
    costs : Costs, default=Costs()
        They only price the result.
    low : float, default=0.3
        A case below this is of low risk, if its entropy is under `max_entropy`.
    high : float, default=0.7
        Likewise, a case above this is of high risk. Every other case is moderate.
    max_entropy : float, default=0.5
        In nats. Under 0.5 already means a probability below 0.2 or above 0.8.
    actions : dict, default=ACTIONS
        The name of the action for "low", "moderate" and "high" risk: by default approve, review and
        intervene.

    Returns
    -------
    DataFrame
        `probability`, `entropy`, `risk`, `action` and `expected_loss`.

    References
    ----------
    .. [1] "Bayesian Learning Strategies for Reducing Uncertainty of Decision-Making in Case of
       Missing Values" (paper 1 of the manual).

    Examples
    --------
    >>> from gapwood.decide.triage import triage_as_published
    >>> triage_as_published([0.1, 0.25, 0.9])["risk"].tolist()
    ['low', 'moderate', 'high']
    """
    if not 0 <= check_number("low", low) <= check_number("high", high) <= 1:
        raise ValueError(f"The thresholds must satisfy 0 <= low <= high <= 1, not {low}, {high}.")
    cases = _cases(probability=probability)
    mean = cases["probability"].to_numpy()
    sure = cases["entropy"].to_numpy() < check_number("max_entropy", max_entropy, above=0)
    return _decided(cases, sure & (mean < low), sure & (mean > high), costs, actions)


def realised_loss(y: Any, triaged: pd.DataFrame, costs: Costs) -> pd.DataFrame:
    """Compute each labelled case's loss under the triage and under four baselines.

    Reviews are not observed: they are priced by what `costs` assumes of them.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    triaged : DataFrame
        From `triage` or `triage_as_published`, on rows held out from the model's fit.
    costs : Costs
        The loss of each action.

    Returns
    -------
    DataFrame
        The columns "triage", "approve all", "intervene on all", "threshold 0.5" and "cost
        threshold".

    Examples
    --------
    >>> from gapwood.decide.costs import Costs
    >>> from gapwood.decide.triage import realised_loss, triage
    >>> costs = Costs(miss=4, false_alarm=1)
    >>> cases = triage([0.05, 0.2, 0.9], [0.0, 0.1, 0.8], [0.1, 0.3, 1.0], costs)
    >>> realised_loss([0, 0, 1], cases, costs)["approve all"].tolist()
    [0.0, 0.0, 4.0]
    """
    if not {"probability", "risk"} <= set(getattr(triaged, "columns", ())):
        raise ValueError("triaged must be a table from triage(), with probability and risk.")
    # A triage of plain arrays only counts its rows, so y is then matched by position.
    counted = triaged.attrs.get("from_arrays") and triaged.index.equals(pd.RangeIndex(len(triaged)))
    check_same_rows(y=y, triaged=triaged.index if counted else triaged)
    if not triaged["risk"].isin(RISKS).all():
        raise ValueError(f"risk must hold only {', '.join(RISKS)}.")
    positive = as_outcomes("y", y).astype(np.float64)
    mean = as_risks("probability", triaged["probability"])
    return pd.DataFrame(
        {
            "triage": _triage_loss(positive, mean, triaged["risk"], costs),
            "approve all": costs.loss(positive, False),
            "intervene on all": costs.loss(positive, True),
            "threshold 0.5": costs.loss(positive, mean > 0.5),
            "cost threshold": costs.loss(positive, mean > costs.threshold),
        },
        index=triaged.index,
    )


def loss_saved(y: Any, triaged: pd.DataFrame, costs: Costs, *, level: float = 0.95) -> pd.DataFrame:
    """Estimate what the triage saves a case, against each baseline of `realised_loss`.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The outcomes, as 0 and 1 or booleans.
    triaged : DataFrame
        From `triage` or `triage_as_published`, on rows held out from the model's fit.
    costs : Costs
        The loss of each action.
    level : float, default=0.95
        The confidence level of the interval.

    Returns
    -------
    DataFrame
        For each `baseline`: `baseline_loss` and `triage_loss`; `saved` (below zero, the triage does
        worse) with its paired t interval; `share_saved` of the baseline's loss with a delta-method
        interval; `p_value` and `p_holm`.

    Examples
    --------
    >>> from gapwood.decide.costs import Costs
    >>> from gapwood.decide.triage import loss_saved, triage
    >>> costs = Costs(miss=4, false_alarm=1)
    >>> cases = triage([0.05, 0.2, 0.9], [0.0, 0.1, 0.8], [0.1, 0.3, 1.0], costs)
    >>> saved = loss_saved([0, 0, 1], cases, costs).set_index("baseline")
    >>> print(saved.loc["approve all", "saved"].round(2))
    1.23
    """
    losses = realised_loss(y, triaged, costs)
    ours = losses.pop("triage")
    rows = []
    for baseline, theirs in losses.items():
        saved, mean = paired_test(theirs, ours, level), theirs.mean()
        share = margin = np.nan
        if mean > 0:
            share = saved.difference / mean
            margin = mean_interval(((1 - share) * theirs - ours) / mean, level).upper
        rows.append(
            {
                "baseline": baseline,
                "baseline_loss": mean,
                "triage_loss": ours.mean(),
                "saved": saved.difference,
                "saved_lower": saved.lower,
                "saved_upper": saved.upper,
                "share_saved": share,
                "share_lower": share - margin,
                "share_upper": share + margin,
                "p_value": saved.p_value,
            }
        )
    table = pd.DataFrame(rows)
    return table.assign(p_holm=holm(table["p_value"]))


def _cases(**inputs: Any) -> pd.DataFrame:
    check_same_rows(**inputs)
    indexes = [v.index for v in inputs.values() if isinstance(v, pd.Series | pd.DataFrame)]
    columns = {name: as_risks(name, values) for name, values in inputs.items()}
    mean = columns["probability"]
    columns["entropy"] = entropy(np.column_stack([1 - mean, mean]))
    cases = pd.DataFrame(columns, index=indexes[0] if indexes else None)
    cases.attrs["from_arrays"] = not indexes
    return cases


def _decided(
    cases: pd.DataFrame, low: np.ndarray, high: np.ndarray, costs: Costs, actions: Mapping[str, str]
) -> pd.DataFrame:
    if not isinstance(actions, Mapping) or not set(actions) <= set(RISKS):
        raise ValueError(f"actions must map {', '.join(RISKS)} to names, not {actions!r}.")
    codes = 1 - low.astype(np.intp) + high
    cases["risk"] = pd.Categorical.from_codes(codes, RISKS, ordered=True)
    cases["action"] = np.array([actions.get(r, ACTIONS[r]) for r in RISKS], dtype=object)[codes]
    mean = cases["probability"].to_numpy()
    cases["expected_loss"] = _triage_loss(mean, mean, cases["risk"], costs)
    return cases


def _triage_loss(
    positive: np.ndarray, mean: np.ndarray, risk: pd.Series, costs: Costs
) -> np.ndarray:
    reviewed, high = ((risk == name).to_numpy(dtype=bool) for name in RISKS[1:])
    return costs.loss(positive, high | (reviewed & (mean > costs.threshold)), reviewed)
