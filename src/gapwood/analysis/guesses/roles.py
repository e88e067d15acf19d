"""Columns that name rows rather than describe them. No label is looked at here."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

_MANY, _MANY_SUBJECTS = 20, 10
_ID_WORDS = {"id", "uuid", "guid", "identifier", "ident", "mrn", "ssn", "rownames"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "key", "code", "ref", "index", "idx", "row", "serial"}
_SUBJECTS = {
    *("account", "case", "client", "company", "customer", "employee", "firm", "household"),
    *("individual", "member", "participant", "patient", "person", "respondent", "student"),
    *("subject", "user"),
}
_JOINED_ID = re.compile(f"({'|'.join(sorted(_SUBJECTS))}|cust|loan|order|record|row|sample)id")


class Aside(NamedTuple):
    """Why a column is not used to predict."""

    kind: str
    reason: str


def unusable(cells: pd.Series, is_row_number: bool = False) -> Aside | None:
    present = cells.dropna()
    n_values = present.nunique()
    if n_values == 0:
        return Aside("empty", "It has no value.")
    if n_values == 1 and len(present) == len(cells):
        return Aside("constant", "It is the same in every row.")
    if is_row_number:
        return Aside("identifier", "It is the file's unnamed first column, which labels the rows.")
    is_label, is_whole = cells.dtype.kind not in "iufM", _is_whole(present)
    words = _words(str(cells.name))
    least = _MANY_SUBJECTS if _names_a_subject(words) and _SUBJECTS & set(words) else _MANY
    if n_values < least or not (is_label or is_whole):
        return None
    distinct = f"{n_values:,} different values in {len(present):,} rows"
    if _names_a_subject(words):
        return Aside(
            "identifier", f"Its name says that it is an identifier, and it has {distinct}."
        )
    if is_label and n_values > len(present) / 2:
        sample = present.iloc[:1000].astype(str)
        if sample.str.count(r"\s+").mean() >= 4 or sample.str.len().mean() > 64:
            return Aside("free text", f"It is free text, with {distinct}.")
        if n_values >= 0.9 * len(present):
            return Aside("identifier", f"Nearly every row has a label of its own: {distinct}.")
    if is_whole and n_values >= 0.9 * len(cells):
        if _counts_rows(present.to_numpy(np.float64), n_values):
            return Aside("identifier", "It counts the rows.")
        if words and words[-1] in _NUMBER_WORDS:
            return Aside("identifier", f"Its name suggests a serial number, and it has {distinct}.")
    return None


def names_subjects(name: str) -> bool:
    """Whether a column is named like an identifier, which may repeat as a patient's does."""
    return _names_a_subject(_words(name))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def _names_a_subject(words: list[str]) -> bool:
    if not words:
        return False
    if words[0] in _ID_WORDS or words[-1] in _ID_WORDS or _JOINED_ID.fullmatch(words[-1]):
        return True
    return words[0] in _SUBJECTS and set(words[1:]) <= _NUMBER_WORDS | {"name"}


def _is_whole(present: pd.Series) -> bool:
    if present.dtype.kind not in "iuf":
        return False
    values = present.to_numpy(np.float64)
    return bool(np.isfinite(values).all() and (values == values.round()).all())


def _counts_rows(values: np.ndarray, n_values: int) -> bool:
    """A counter in any order, or one in order that has lost rows or steps evenly."""
    span, steps = np.ptp(values) + 1, np.diff(values)
    if span <= 1.05 * n_values:
        return True
    in_order = (steps >= 0).all() or (steps <= 0).all()
    return bool(in_order and (span <= 3 * n_values or np.ptp(steps) == 0))
