"""The one parser of an analysis formula, for imputing and for fitting alike.

    formula = Formula.parse("y ~ x * z + bs(`age at entry`, df=4) + (1 | site)", frame)
    formula.family                 # "linear", "logistic", "poisson" or "cox"
    formula.cluster                # "site", or None
    formula.columns                # every column that it uses
    formula.design(completed)      # a DataFrame of named terms; Cox has no intercept
    formula.response(completed)    # floats: y, 0 and 1, counts, or the follow-up time
    formula.events(completed)      # for Cox, 0 and 1
    formula.offsets(completed)     # zeros if there is no offset(...)

| Left side | Model |
|---|---|
| `y`, `log(y)` | Linear |
| `y` with two values, `y == 'bad'` | Logistic, for `formula.positive`: the later of the two |
| `Poisson(y)` | Poisson; add `offset(log(years))` on the right |
| `Surv(time, died)`, `Surv(time, status == 'dead')` | Cox |

formulaic expands the terms, and codes categories and splines. It is given each factor's values
rather than its text, which it would run as Python: see `gapwood.missing.expressions`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from gapwood.missing.expressions import FUNCTIONS, QUOTED, columns_of, evaluate, parse, quoted
from gapwood.table.names import ColumnNames

Family = Literal["linear", "logistic", "poisson", "cox"]

BASES = ("bs", "cr", "cc", "poly", "center", "scale", "standardize")
"""The functions of formulaic that learn knots or scales from the data."""
_CODINGS = ("C", "Treatment", "Sum")


@dataclass(frozen=True)
class Formula:
    """The parts of a formula. All but `cluster` and `columns` are expressions."""

    text: str
    family: Family
    outcome: str  # for Cox, the time
    event: str | None
    positive: Any  # the value of a logistic outcome, or of the event, that counts as 1
    terms: tuple[tuple[str, ...], ...]  # each a product of factors; () is the intercept
    offset: str | None
    cluster: Any
    columns: tuple[Any, ...]

    @classmethod
    def parse(cls, text: str, frame: pd.DataFrame) -> "Formula":
        """Read `text` for a table, which may have gaps. Any fault is a ValueError."""
        sides = _split(text, "~") if isinstance(text, str) else []
        if len(sides) != 2 or not all(sides):
            raise ValueError(f"A formula reads like 'y ~ x * z + (1 | site)', unlike {text!r}.")
        family, outcome, event = _left_side(sides[0])
        fixed, offset, cluster = _right_side(sides[1])
        labels = {str(name): name for name in frame.columns}
        named = [n for part in (outcome, event, offset, cluster) if part for n in variables(part)]
        terms = _expanded(fixed, [name for name in labels if name not in named])
        predictors = [name for term in terms for factor in term for name in variables(factor)]
        ColumnNames(labels).positions("The formula", named + predictors)
        columns = tuple(labels[name] for name in dict.fromkeys(named + predictors))
        group = labels[variables(cluster)[0]] if cluster else None
        formula = cls(text, family, outcome, event, None, terms, offset, group, columns)
        return formula._with_outcome_checked(frame)

    def design(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The model matrix of a table whose `columns` are complete, with its index."""
        from formulaic import SimpleFormula
        from formulaic.parser.types import Factor, Term

        def factor(text: str) -> Factor:
            name = text[1:-1] if QUOTED.fullmatch(text) else text
            cells = evaluate(text, _reader(frame), functions())
            values[name] = pd.Series(cells) if type(cells) is np.ndarray else cells
            return Factor(name, eval_method="lookup")

        values: dict[str, Any] = {}
        one = [Factor("1", eval_method="literal")]
        terms = SimpleFormula([Term([*map(factor, term)] or one) for term in self.terms])
        rows = pd.DataFrame(index=range(len(frame)))
        matrix = terms.get_model_matrix(rows, context=values, na_action="ignore")
        design = pd.DataFrame(matrix.to_numpy(float), frame.index, list(matrix.columns))
        if faulty := design.columns[~np.isfinite(design).all()].tolist():
            raise ValueError(f"The term {faulty[0]!r} is missing or infinite in some rows.")
        return design.drop(columns="Intercept", errors="ignore") if self.event else design

    def response(self, frame: pd.DataFrame) -> np.ndarray:
        """The outcome as floats, with NaN for gaps. For Cox, the follow-up time."""
        cells = _values(self.outcome, frame)
        return self._flags(cells) if self.family == "logistic" else _floats(cells)

    def events(self, frame: pd.DataFrame) -> np.ndarray:
        """For Cox, 1 for an event and 0 for censoring, with NaN for gaps."""
        assert self.event is not None
        return self._flags(_values(self.event, frame))

    def offsets(self, frame: pd.DataFrame) -> np.ndarray:
        return _floats(_values(self.offset, frame)) if self.offset else np.zeros(len(frame))

    def _flags(self, cells: pd.Series) -> np.ndarray:
        return _floats((cells == self.positive).astype(float).where(cells.notna()))

    def _with_outcome_checked(self, frame: pd.DataFrame) -> "Formula":
        cells = _values(self.outcome, frame).dropna()
        distinct = cells.drop_duplicates().sort_values().tolist()
        if len(distinct) < 2:
            raise ValueError(f"The outcome {self.outcome} needs at least two different values.")
        if self.family == "linear" and len(distinct) == 2:
            return replace(self, family="logistic", positive=distinct[1])
        numbers = _floats(pd.to_numeric(cells.astype(object), errors="coerce"))
        if not np.isfinite(numbers).all():
            raise ValueError(
                f"The outcome {self.outcome} must hold finite numbers or two values. For one class "
                f'against the rest, write "{self.outcome} == {distinct[-1]!r} ~ ...".'
            )
        if self.family == "poisson" and ((numbers < 0) | (numbers % 1 != 0)).any():
            raise ValueError(f"A Poisson outcome holds whole numbers from 0 up: {self.outcome}.")
        if self.event is None:
            return self
        if (numbers < 0).any():
            raise ValueError(f"The follow-up time {self.outcome} is negative in some rows.")
        states = set(_values(self.event, frame).dropna())
        if states not in ({1}, {0, 1}, {1, 2}):  # as R's Surv reads them
            raise ValueError(
                f"Say which value of {self.event} is the event, as in "
                f"Surv({self.outcome}, {self.event} == {max(states, default=1, key=str)!r})."
            )
        return replace(self, positive=max(states))


def functions() -> dict[str, Callable[..., Any]]:
    """Those that a formula may call."""
    from formulaic.transforms import TRANSFORMS

    own: dict[str, Any] = {name: TRANSFORMS[name] for name in (*BASES, *_CODINGS)}
    return {**FUNCTIONS, **own}


def variables(text: str) -> list[str]:
    """The names of the columns in one part of a formula."""
    return list(dict.fromkeys(columns_of(parse(text), (*FUNCTIONS, *BASES, *_CODINGS))))


def _masked(text: str) -> str:
    """`text` with what stands in quotes or brackets blanked out."""
    depth, kept = 0, []
    for letter in QUOTED.sub(lambda found: "_" * len(found[0]), text):
        depth -= letter in ")]}"
        kept.append("_" if depth else letter)
        depth += letter in "([{"
    return "".join(kept)


def _split(text: str, sign: str) -> list[str]:
    cuts = [-1, *(i for i, letter in enumerate(_masked(text)) if letter == sign), len(text)]
    return [text[start + 1 : end].strip() for start, end in pairwise(cuts)]


def _inside(text: str, function: str) -> str | None:
    """The arguments, if all of `text` is one call of `function`."""
    found = re.fullmatch(rf"{function}\s*\((_*)\)", _masked(text))
    return text[slice(*found.span(1))].strip() if found else None


def _as_expression(text: str) -> str:
    """A bare name may hold dots, as R's often do."""
    return quoted(text) if re.fullmatch(r"[^\W\d][\w.]*", text) else text


def _left_side(text: str) -> tuple[Family, str, str | None]:
    if (inside := _inside(text, "Surv")) is not None:
        if len(parts := _split(inside, ",")) != 2:
            raise ValueError(f"Surv takes a time and an event, as in Surv(days, died), not {text}.")
        return "cox", _as_expression(parts[0]), _as_expression(parts[1])
    if (inside := _inside(text, "Poisson")) is not None:
        return "poisson", _as_expression(inside), None
    return "linear", _as_expression(text), None


def _right_side(text: str) -> tuple[str, str | None, str | None]:
    """The fixed terms, the offset and the cluster."""
    fixed, offsets, clusters = [], [], []
    for part in _split(text, "+"):
        if len(bar := _split(_inside(part, "") or part, "|")) > 1:
            clusters.append(name := _as_expression(bar[1]))
            is_name = QUOTED.fullmatch(name) or name.isidentifier()
            if bar[0] != "1" or len(bar) > 2 or len(clusters) > 1 or not is_name:
                raise ValueError(
                    f"A formula may have one random intercept, as in + (1 | site), but not {part}."
                )
        elif inside := _inside(part, "offset"):
            offsets.append(f"({_as_expression(inside)})")
        elif re.search(r"(\w|\w\(_*\))\s*(\^|\*\*)", _masked(part)):
            raise ValueError(f"In a formula, {part} crosses terms. For a power, write I({part}).")
        else:
            fixed.append(part)
    return " + ".join(fixed) or "1", " + ".join(offsets) or None, next(iter(clusters), None)


def _expanded(text: str, others: list[str]) -> tuple[tuple[str, ...], ...]:
    """formulaic's parser only reads. `others` are what a dot stands for."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    text = re.sub(
        rf"{QUOTED.pattern}|\^", lambda found: "**" if found[0] == "^" else found[0], text
    )
    try:
        context = {"__formulaic_variables_available__": others}
        terms: Any = DefaultFormulaParser(feature_flags=set()).get_terms(text, context=context)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"Cannot read {text!r}: {str(error).splitlines()[0]}") from error
    written: dict[str, Callable[[str], str]] = {"lookup": quoted, "python": str}
    return tuple(
        tuple(written[way](f.expr) for f in term.factors if (way := f.eval_method.value) in written)
        for term in sorted(terms.root, key=lambda term: term.degree)
    )


def _reader(frame: pd.DataFrame) -> Callable[[str], pd.Series]:
    labels = {str(name): name for name in frame.columns}

    def column(name: str) -> pd.Series:
        cells = frame[labels[name]].reset_index(drop=True).infer_objects()
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return cells.cat.remove_unused_categories()
        if cells.dtype.kind in "iufb":  # nullable types and booleans too
            return cells if cells.dtype == np.int64 else pd.Series(_floats(cells))
        return cells.astype(object).where(cells.notna(), np.nan)

    return column


def _values(text: str, frame: pd.DataFrame) -> pd.Series:
    """Missing wherever one of its columns is."""
    column = _reader(frame)
    known = np.all([column(name).notna() for name in columns_of(parse(text))], axis=0)
    cells = pd.Series(evaluate(text, column), range(len(frame)))
    return (cells.astype(float) if cells.dtype == bool else cells)[known].reindex(cells.index)


def _floats(cells: pd.Series) -> np.ndarray:
    return cells.to_numpy(dtype=float, na_value=np.nan)
