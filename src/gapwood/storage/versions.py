"""The format's version, and how the objects of an older file are brought up to date.

To change what a class stores: raise `VERSION`, add the step from the last version to `STEPS`, and
run tests/storage/make_sample.py. The older sample files stay, and must predict as they did.
"""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]

VERSION = 2

_FREE: Fields = {"monotonic_cst": None, "constraints_": None}
_BOOSTING: Fields = _FREE | {
    "learning_rate": 0.08,
    "extra_depth": 0,
    "ridge": 1.0,
    "shift_": 0.0,
    "derived_": (),
}
_NEW_IN_2: dict[str, Fields] = {
    "bart amounts": {"grid": None, "log_variance": None, "skew": 0.0},
    "bart classes": {"grid": None, "tilt": None, "pulls": None},
    "bart regressor": {"family": "normal"},
    "tree classifier": {"proposal_range": "column", "shrinkage": 0.0},
    "tree plan": {"proposal_range": "column", "shrinkage": 0.0},
    "tree posterior": {"shrinkage": 0.0},
    "study": {"exposure": None, "reference": None, "imputer": None},
    "policy": {"example_costs": False},
    "boosted classifier": _BOOSTING,
    "boosted regressor": _BOOSTING | {"family": "normal"},
    "forest classifier": {"weight_step": None},
    "forest regressor": {"weight_step": None},
    "forest plan": {"weight_step": None},
    "linear classifier": _FREE,
    "linear regressor": _FREE | {"family": "normal"},
    "stacked classifier": _FREE | {"effort": "default"},
    "stacked regressor": {
        **_FREE,
        "effort": "default",
        "family": "normal",
        "outliers": "keep",
        "trends_": (),
        "noise_columns_": [],
    },
    "stack noise": {"size": None, "inflation": 1.0},
    "mice": dict.fromkeys(["analysis", "cluster", "derived", "where", "bounds"])
    | {"discover": True},
    "mice plan": {"censored": (), "rules": None, "clusters": None, "outcomes": ()},
    "mice step": dict.fromkeys(["outcome", "inverse", "partner", "limits"]),
    "mice local": {"blended": 1},
    "mice profile": {"order": ()},
    "mice completer": {"memories": ()},
}
"""By tag, the fields that format 1 lacks, with the values that leave its predictions alone."""


def _from_format_1(tag: str, fields: Fields) -> tuple[str, Fields]:
    return tag, _NEW_IN_2.get(tag, {}) | fields


STEPS: dict[int, Callable[[str, Fields], tuple[str, Fields]]] = {1: _from_format_1}
"""From version n to n + 1, for every object's tag and fields. Its parts are up to date by then."""


def brought_up_to_date(tag: str, fields: Fields, version: int) -> tuple[str, Fields]:
    for older in range(version, VERSION):
        tag, fields = STEPS[older](tag, fields)
    return tag, fields
