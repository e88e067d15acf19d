"""Every figure of the report, worked out once from the rows' held-out predictions."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from gapwood.analysis.explained import Explained, WorkList
from gapwood.analysis.policy import choose_event, make_policy
from gapwood.analysis.predictions import Policy
from gapwood.analysis.prepared import Prepared
from gapwood.analysis.report import checks, comparison
from gapwood.analysis.report.decisions import Decisions, judge_triage
from gapwood.analysis.report.gaps import Gaps, describe_gaps
from gapwood.analysis.report.rows import decided
from gapwood.analysis.settings import Analysis
from gapwood.table.reading import Reading
from gapwood.table.wording import percent, quoted, value_text


@dataclass(frozen=True)
class Evidence:
    data: Prepared
    settings: Analysis
    reading: Reading
    event: int | None
    event_reason: str
    policy: Policy
    summaries: dict[str, Any]
    work: WorkList
    columns: pd.DataFrame  # of predictions and triage, for each row
    scores: pd.DataFrame
    tests: pd.DataFrame
    recommendation: comparison.Recommendation
    calibration: checks.Calibration
    classes: pd.DataFrame
    completeness: pd.DataFrame
    subgroup: str | None
    subgroups: pd.DataFrame | None
    gaps: Gaps
    decisions: Decisions

    @classmethod
    def of(cls, data: Prepared, explained: Explained, work: WorkList, settings: Analysis) -> Self:
        (event, reason), policy = choose_event(data, settings.event), make_policy(data, settings)
        if data.design.classes is None:
            widths = (explained.upper - explained.lower)[data.tested]
            policy = replace(policy, usual_width=float(np.median(widths)))
        reading, subgroups = Reading.from_dict(data.design.reading), None
        if subgroup := settings.subgroup and reading.find(settings.subgroup):
            subgroups = checks.by_slice(
                data, explained, event, checks.subgroups(data.frame[subgroup])
            )
        columns, tests = (
            decided(data, explained, policy),
            comparison.compare_models(data, explained),
        )
        return cls(
            data=data,
            settings=settings,
            reading=reading,
            event=event,
            event_reason=reason,
            policy=policy,
            summaries=explained.summaries,
            work=work,
            columns=columns,
            scores=comparison.score_models(data, explained, event),
            tests=tests,
            recommendation=comparison.recommend(tests),
            calibration=checks.calibrate(data, explained, event),
            classes=checks.by_class(data, explained),
            completeness=checks.by_slice(data, explained, event, checks.completeness(data)),
            subgroup=subgroup,
            subgroups=subgroups,
            gaps=describe_gaps(data, event),
            decisions=judge_triage(data, explained, policy, event, columns["triage"]),
        )

    @property
    def is_amount(self) -> bool:
        return self.data.design.classes is None

    @property
    def happens(self) -> str:
        """The event as a clause, such as "Status is bad"."""
        return "" if self.event is None else self.clause(self.event)

    @property
    def class_counts(self) -> list[tuple[str, int]]:
        classes = self.data.design.classes or []
        counts = np.bincount(self.data.y[self.data.labelled]).tolist() if classes else []
        return list(zip(map(str, classes), counts, strict=True))

    def clause(self, code: int) -> str:
        return f"{self.data.design.target} is {quoted((self.data.design.classes or [])[code])}"

    def text(self, value: float) -> str:
        """An amount of the target, to a hundredth of its spread, or a share."""
        if not self.is_amount:
            return percent(value)
        if np.isnan(value):
            return ""
        finer = np.log10(max(abs(value) / self.scores["rmse"].iloc[-1], 1))
        return value_text(float(value), 3 + int(finer))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The figures behind the report, to be written as CSV."""
        rules = pd.DataFrame(self.summaries["rules"]["rules"])
        if len(rules):
            classes = self.data.design.classes
            rules["conditions"] = rules["conditions"].map("; ".join)
            rules["class"] = [classes[k] for k in rules["class"]] if classes else ""
        tables = {
            "scores": self.scores,
            "tests": self.tests,
            "calibration": self.calibration.bins,
            "classes": self.classes,
            "completeness": self.completeness,
            "subgroups": self.subgroups,
            "gaps": self.gaps.columns,
            "importance": pd.DataFrame(self.summaries["importance"]),
            "rules": rules,
            "triage": self.decisions.classes,
            "savings": self.decisions.savings,
            "decision_curve": self.decisions.curve,
            "convergence": pd.DataFrame(self.summaries["convergence"]),
        }
        return {name: table for name, table in tables.items() if table is not None and len(table)}
