"""A validation's figures for the whole file and for each slice, as a page and two tables."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood import __version__
from gapwood.analysis.predict import Scorer
from gapwood.analysis.validation import scoring
from gapwood.analysis.validation.new_rows import NewRows
from gapwood.analysis.validation.scoring import FAILS, HOLDS, OPEN, Assessment, Check, Grade
from gapwood.core.outcomes import Family
from gapwood.core.outcomes.validation import TOLERATED_ERRORS, TOLERATED_FACTOR
from gapwood.pipeline.pages import render
from gapwood.pipeline.receipts import checksum
from gapwood.plots.analyse import Bar, Scale, Series, bar_chart, line_chart
from gapwood.stats.results import Estimate
from gapwood.stats.validation import UNKNOWN, stability_index
from gapwood.table import wording
from gapwood.table.drift import ColumnProfile
from gapwood.table.wording import counted, figure, listed, percent, quoted
from gapwood.table.writing import write_csv

_SHIFTED, _BARS = 0.1, 12
_HEADLINES = {
    HOLDS: "The model still holds.",
    FAILS: "The model does not hold on these rows.",
    OPEN: "There are too few rows to tell whether the model still holds.",
}
_SHARES = "coverage", "accuracy", "approved", "reviewed", "high_risk", "observed_if_approved"
_HEADINGS = {
    "auc": "ROC AUC",
    "gini": "Gini",
    "ks": "KS",
    "concordance": "Concordance",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "predicted": "Predicted average",
    "observed": "Actual average",
    "coverage": "Interval coverage",
    "approved": "Approved",
    "reviewed": "Sent to review",
    "high_risk": "Marked high risk",
    "observed_if_approved": "Actual rate among the approved",
    "expected_loss": "Expected loss a row",
    "actual_loss": "Actual loss a row",
    "ranking": "Change in discrimination",
    "average": "Actual average",
    "slope": "Calibration slope",
}


class Part(NamedTuple):
    """The whole file, or one period or subgroup."""

    value: str
    name: str  # as the page shows it
    n_rows: int
    n_judged: int
    assessment: Assessment
    grades: list[Grade]
    stability: dict[str, Estimate]  # each column's PSI, the greatest first


class Finding(NamedTuple):
    headline: str
    detail: str
    is_warning: bool
    section: str


class Validation:
    """`breakdowns` has, for each column that slices the file, its name and its parts."""

    def __init__(self, new: NewRows, profiles: Sequence[ColumnProfile], columns: Any) -> None:
        """`columns` are those of `new.X`, encoded."""
        self.new, self.family = new, new.scored.family
        self._outputs = scoring.checked_outputs(new.scored)
        self._cuts = scoring.grade_cuts(new.scored)
        self._columns = [
            (profile, values)
            for profile, values in zip(profiles, columns, strict=True)
            if profile.n_rows is not None and not profile.column.empty
        ]
        self.whole = self._part("", np.ones(len(new.X), bool), new.reference, 1)
        self.breakdowns, count = [], sum(len(own.categories) for _, own in new.slices)
        for k, (column, slices) in enumerate(new.slices):
            # Rows of one kind are more alike, and so harder to rank, than the study's were.
            reference = new.reference if k == 0 and "time" in new.columns else None
            parts = [
                self._part(name, slices.codes == code, reference, count)
                for code, name in enumerate(slices.categories)
            ]
            if column in new.private:
                parts = [part._replace(name=f"no. {n}") for n, part in enumerate(parts, 1)]
            self.breakdowns.append((column, parts))
        self._plain = {"rmse": float(np.std(new.scored.observed(self._outputs[0]))) or 1.0}

    def _part(self, name: str, inside: np.ndarray, reference: Estimate | None, count: int) -> Part:
        scored = self.new.scored.take(np.flatnonzero(inside[self.new.labelled]))
        n_judged, effect = len(scored.truth), 1.0
        assessment, grades = Assessment({}, []), []
        if n_judged:
            assessment = scoring.assess(scored, reference, self._outputs, count)
            grades = scoring.by_grade(scored, self._cuts)
            effect = n_judged / len(np.unique(np.asarray(scored.truth.groups)))
        indices = {
            str(profile.column.name): stability_index(*profile.bins(values[inside]), effect)
            for profile, values in self._columns
        }
        ranked = dict(sorted(indices.items(), key=lambda item: -item[1].value))
        return Part(name, name, int(inside.sum()), n_judged, assessment, grades, ranked)

    def heading(self, name: str, output: int | None = None) -> str:
        heading = _HEADINGS.get(name) or self.family.words.metrics[name]
        return heading if output is None else f"{heading}, {quoted(self.family.labels[output])}"

    def format(self, name: str) -> Callable[[float], str]:
        if name in ("predicted", "observed", "average"):
            return partial(self.family.text, plain=self._plain)
        if name in _SHARES:
            return percent
        return _decimals if name in ("psi", "ranking", "calibration_slope", "slope") else figure

    def tolerated(self, check: Check) -> str:
        least, most = map(self.format(check.kind), (check.least, check.most))
        return f"{least} to {most}" if np.isfinite(check.most) else f"{least} or more"

    def findings(self, has_prevalence: bool = False) -> list[Finding]:
        """The first is the verdict."""
        assessment, verdict = self.whole.assessment, self.whole.assessment.verdict
        causes = [self._sentence(check) for check, own in assessment.checks if own == verdict]
        headline, detail = _HEADLINES[verdict], " ".join(causes[:4])
        if verdict == HOLDS:
            detail = "Each check below is within its tolerance, and rules out twice as much."
            if self.new.reference is None:
                headline = "The model's calibration still holds. Its ranking cannot be compared."
        elif verdict == OPEN and any(check.looks_off for check, _ in assessment.checks):
            headline = "The model looks off, but there are too few rows to tell."
        if verdict != HOLDS and (n_held := sum(own == HOLDS for _, own in assessment.checks)):
            detail += (
                f" Of the {len(assessment.checks)} checks, {counted(n_held, 'holds', 'hold')}."
            )
        if verdict == FAILS and has_prevalence:
            detail += " The model predicts at its study's prevalence: is this file a fair sample?"
        found = [Finding(headline, detail, verdict != HOLDS, "checks")]
        for k, (column, parts) in enumerate(self.breakdowns):
            if failed := [quoted(p.name) for p in parts if p.assessment.verdict == FAILS]:
                headline = f"It does not hold where {quoted(column)} is {listed(failed, 4, 'or')}."
                detail = "That allows for how many were looked at. Others may only lack the rows."
                found.append(Finding(headline, detail, True, f"by{k}"))
        if verdict == HOLDS and len(found) > 1:
            headline = "The model holds overall, but not in every period or subgroup."
            found[0] = found[0]._replace(headline=headline, is_warning=True)
        if shifted := [
            quoted(n) for n, own in self.whole.stability.items() if own.lower > _SHIFTED
        ]:
            verb = "has" if len(shifted) == 1 else "have"
            headline = f"{listed(shifted, 4)} {verb} shifted by a PSI above {_SHIFTED}."
            detail = "That is beyond chance, but alone it fails no model."
            found.append(Finding(headline, detail, True, "stability"))
        if left_out := self.new.left_out:
            reasons = listed(f"{count:,} with {reason}" for reason, count in left_out.items())
            headline = f"{counted(sum(left_out.values()), 'row')} could not be judged: {reasons}."
            detail = "If they differ from the others, the scores do not speak for them."
            found.append(Finding(headline, detail, True, "method"))
        return found

    def _sentence(self, check: Check) -> str:
        name, text = self.heading(check.kind, check.output), self.format(check.kind)
        if not check.has_rows or np.isnan(check.found).any():
            return f"{name}: too few independent rows or events."
        value, lower, upper = map(text, check.found)
        return f"{name}: {value} ({lower} to {upper}), where {self.tolerated(check)} is tolerated."

    def scores(self) -> pd.DataFrame:
        return _table(_lines(self.whole, self.family))

    def breakdown(self) -> pd.DataFrame:
        tables = []
        for column, parts in [("", [self.whole]), *self.breakdowns]:
            for part in parts:
                table = _table([*_lines(part, self.family), *_grade_lines(part)])
                keys = {"column": column, "value": part.value, "verdict": part.assessment.verdict}
                tables.append(table.assign(**keys)[[*keys, *table]])
        return pd.concat(tables)

    def calibration_chart(self) -> dict[str, Any]:
        grades = [grade for grade in self.whole.grades if not np.isnan(grade.observed.value)]
        predicted = [grade.predicted for grade in grades]
        actual, lower, upper = np.reshape([grade.observed for grade in grades], (-1, 3)).T
        scale = Scale.over([*predicted, *actual, *lower, *upper], self.family.tick)
        series = [
            Series("Perfect", scale[:2], scale[:2], "grey", dashed=True),
            Series("The model", predicted, actual, dots=True, lower=lower, upper=upper),
        ]
        return line_chart(series, scale, scale, *self.family.words.axes)

    def stability_chart(self) -> dict[str, Any]:
        bars = [
            Bar(name, value, _decimals(value), low, high, "warm" if low > _SHIFTED else "soft")
            for name, (value, low, high) in list(self.whole.stability.items())[:_BARS]
        ]
        return bar_chart(bars, reach=[2.5 * _SHIFTED])


def write_validation(
    scorer: Scorer, new: NewRows, inputs: Sequence[Path], place: Callable[[str], Path]
) -> list[Finding]:
    """`inputs` are the model file and the table."""
    found = Validation(new, scorer.profile, scorer.model.schema_.encoded_columns(new.X))
    write_csv(found.scores(), place("scores.csv"))
    write_csv(found.breakdown(), place("breakdown.csv"))
    has_prevalence = bool(scorer.study and scorer.study.policy.prevalence)
    page = render(
        Path(__file__).with_name("templates") / "validation.html.jinja",
        v=found,
        new=new,
        findings=(findings := found.findings(has_prevalence)),
        has_prevalence=has_prevalence,
        drift=scorer.drift.findings(),
        inputs=[(path.name, checksum(path) if path.is_file() else "") for path in inputs],
        version=__version__,
        rule=scoring,
        factor=TOLERATED_FACTOR,
        errors=TOLERATED_ERRORS,
        shifted=_SHIFTED,
        say=wording,
    )
    place("report.html").write_text(page, encoding="utf-8")
    return findings


def _decimals(value: float) -> str:
    return "" if np.isnan(value) else f"{value:z.3f}"


def _lines(part: Part, family: Family) -> Iterator[tuple[str, Estimate]]:
    yield "rows", UNKNOWN._replace(value=part.n_rows)
    yield "rows_judged", UNKNOWN._replace(value=part.n_judged)
    for (name, output), estimate in part.assessment.scores.items():
        yield name if output is None else f"{name}: {family.labels[output]}", estimate
    for check, _ in part.assessment.checks:
        if check.kind == "ranking":
            yield "discrimination_change", check.found
    for column, index in part.stability.items():
        yield f"psi: {column}", index


def _grade_lines(part: Part) -> Iterator[tuple[str, Estimate]]:
    for grade in part.grades:
        yield f"rows: grade {grade.number}", UNKNOWN._replace(value=grade.rows)
        yield f"predicted: grade {grade.number}", UNKNOWN._replace(value=grade.predicted)
        yield f"observed: grade {grade.number}", grade.observed


def _table(lines: Any) -> pd.DataFrame:
    rows = [(name, *map(float, estimate)) for name, estimate in lines]
    return pd.DataFrame(rows, columns=["score", "estimate", "lower", "upper"])
