"""A time of follow-up, and the status that says whether it ended in an event or was censored.

The data show such a pair when a study ends on one day for all: censored rows pile up at the
longest time, while events go on until just before it. With staggered entry, the status is only
related to the time, as to any other column. Then the names must bear the pair out.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr

from gapwood.table.wording import quoted, value_text

_LEAST_TIMES, _LEAST_PILE, _CHANCE = 12, 10, 1e-6
_EVENTS = (
    "event|death|died|dead|deceased|mortality|relapsed?|recur(rence|red)?|progress(ion|ed)|"
    "fail(ure|ed)?|churn(ed)?|default(ed)?"
)
_STATUS = re.compile(
    rf"\b({_EVENTS}|status|\w{{1,2}}stat|cens(or(ed|ing)?)?|delta|alive|survived)\b"
)
_TIME = re.compile(r"\b(\w{0,4}time|follow ?up|fu|surv(ival)?|duration|tenure|(days|months) to)\b")
_BARE_UNIT = re.compile(r"(day|week|month|year)s|week|t")
_NO_EVENT = re.compile(r"(?i)alive|living|cens|surviv|active|^no\b|^(false|n|0)$")


class FollowUp(NamedTuple):
    time: str
    status: str
    event: Any  # the value of `status` that is the event
    reason: str
    is_sure: bool  # whether the data alone show it


def find_follow_up(table: pd.DataFrame, status: str | None = None) -> FollowUp | None:
    """The likeliest pair. `status`, such as a study's target, limits the search to that column."""
    counts = table.nunique()
    statuses = [name for name in ([status] if status else table) if counts[name] == 2]
    times = [
        name
        for name, cells in table.items()
        if cells.dtype.kind in "fiu" and counts[name] >= _LEAST_TIMES and cells.min() >= 0
    ]
    found = []
    for time in times:
        words, cells = _words(time), table[time]
        is_named = bool(_TIME.search(words) or _BARE_UNIT.fullmatch(words))
        *others, n_last = np.unique(cells.dropna(), return_counts=True)[1][-_LEAST_TIMES:]
        has_pile = n_last >= max(_LEAST_PILE, cells.count() / 50, 3 * max(others))
        for name in statuses if is_named or has_pile else ():
            is_pair = is_named and bool(_STATUS.search(_words(name)))
            if not (is_pair or has_pile):
                continue
            pair = table[[time, name]].dropna().sort_values(time, kind="stable")
            varies = pair[name].nunique() == 2 and pair[time].nunique() >= _LEAST_TIMES
            if varies and (one := _judged(pair[time], pair[name], is_pair, has_pile)):
                found.append(one)
    return max(found, key=lambda one: one[0])[1] if found else None


def _judged(
    times: pd.Series, states: pd.Series, is_named: bool, has_pile: bool
) -> tuple[tuple[float, ...], FollowUp] | None:
    """For rows in order of time: how well the pair ranks, and the pair."""
    first, second = sorted(states.unique())
    is_second, ranks = (states == second).to_numpy(), times.rank(pct=True).to_numpy()
    earlier = ranks[~is_second].mean() - ranks[is_second].mean()  # how much, for the second value
    is_last = (times == times.iloc[-1]).to_numpy()
    ends_in_second = is_second[is_last].mean() > 0.5
    is_event = is_second != ends_in_second
    n_last, before = is_last.sum(), is_event[~is_last]
    nearest = before[-max(len(before) // 10, _LEAST_PILE) :].mean()
    # A score's ceiling piles rows up too, but their status is like that of the rows just below it.
    is_sure = bool(
        has_pile
        and is_event[is_last].mean() <= 0.05
        and nearest >= 0.3
        and bdtr(is_event[is_last].sum(), n_last, nearest) < _CHANCE
    )
    names, words = (str(times.name), str(states.name)), _words(states.name)
    said = [bool(_NO_EVENT.search(str(value))) for value in (first, second)]
    if is_sure:
        event = first if ends_in_second else second
        reason = f"{n_last:,} rows stop at {value_text(times.iloc[-1])}, as censored rows do."
    elif is_named and (not isinstance(first, str) or sum(said) == 1):
        if re.search("cens|alive|survived", words):  # cens is 1 for an event as often as not
            event = second if earlier > 0 else first
        else:
            event = first if said[1] else second
        reason = f"The names {quoted(names[0])} and {quoted(names[1])} suggest it."
    else:
        return None
    event = event.item() if isinstance(event, np.generic) else event
    # Of several pairs, rtime goes with recur and dtime with death.
    own = _words(times.name)
    is_akin = own[:1] == words[:1] or bool(set(own.split()) & set(words.split()))
    is_of_another = not is_akin and bool(re.fullmatch(r"\wtime", own))
    return (is_named, is_sure, is_akin - is_of_another, abs(earlier)), FollowUp(
        *names, event, reason, is_sure
    )


def _words(name: Any) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", str(name)).lower()))
