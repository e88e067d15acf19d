"""Every figure of the report, worked out once from the rows' held-out predictions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from gapwood.analysis.collecting import WorkList
from gapwood.analysis.explanation import Explained
from gapwood.analysis.policy import make_policy, watched_family
from gapwood.analysis.predictions import Policy
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.report import checks, comparison
from gapwood.analysis.report.constraints import check_constraints
from gapwood.analysis.report.decisions import Decisions, judge_triage
from gapwood.analysis.report.fairness import Groups, compare_groups, group_tables
from gapwood.analysis.report.gaps import Gaps, describe_gaps
from gapwood.analysis.report.rows import decided
from gapwood.analysis.report.survival import OverTime, over_time
from gapwood.analysis.settings import Analysis
from gapwood.analysis.splitting import UNLABELLED
from gapwood.core.outcomes import Family
from gapwood.pipeline.tables import bounded
from gapwood.table.reading import Reading


@dataclass(frozen=True)
class Evidence:
    data: Prepared
    settings: Analysis
    reading: Reading
    family: Family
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
    groups: list[Groups]  # of each protected column, and of the subgroup
    constraints: pd.DataFrame
    periods: pd.DataFrame | None
    over_time: OverTime | None
    gaps: Gaps
    decisions: Decisions

    @classmethod
    def of(cls, data: Prepared, explained: Explained, work: WorkList, settings: Analysis) -> Self:
        (family, reason), policy = watched_family(data, settings.event), make_policy(data, settings)
        width = family.usual_width(explained.lower[data.tested], explained.upper[data.tested])
        policy = replace(policy, usual_width=width)
        reading, seed = Reading.from_dict(data.design.reading), settings.seed_of("proxies")
        subgroup = [reading.find(settings.subgroup)] if settings.subgroup else []
        columns, tests = (
            decided(data, explained, policy),
            comparison.compare_models(data, explained),
        )
        return cls(
            data=data,
            settings=settings,
            reading=reading,
            family=family,
            event_reason=reason,
            policy=policy,
            summaries=explained.summaries,
            work=work,
            columns=columns,
            scores=comparison.score_models(data, explained, family),
            tests=tests,
            recommendation=comparison.recommend(tests),
            calibration=checks.calibrate(data, explained, family),
            classes=checks.by_class(data, explained),
            completeness=checks.by_slice(data, explained, family, checks.completeness(data)),
            groups=[
                compare_groups(data, explained, policy, family, columns["triage"], name, seed)
                for name in dict.fromkeys([*data.design.protected, *subgroup])
            ],
            constraints=check_constraints(data, explained, family),
            periods=checks.by_period(data, explained, family),
            over_time=over_time(data, explained),
            gaps=describe_gaps(data, family),
            decisions=judge_triage(data, explained, policy, family, columns["triage"]),
        )

    @cached_property
    def y(self) -> np.ndarray:
        """Of the labelled rows."""
        return self.data.sample(self.data.labelled, as_rates=True).y

    @cached_property
    def baseline(self) -> np.ndarray:
        return self.data.baseline(UNLABELLED)

    @cached_property
    def plain(self) -> pd.Series:
        """The scores of guessing the average."""
        return self.scores.iloc[-1]

    @property
    def happens(self) -> str:
        """The event as a clause, such as "Status is bad"."""
        event = self.family.event
        return "" if event is None else self.family.clause(self.data.design.target, event)

    @property
    def by_period(self) -> str:
        """What `periods` holds, such as "the share of rows where Status is “bad”"."""
        assert self.periods is not None
        target, output = (
            self.data.design.target,
            list(self.family.labels).index(self.periods["class"][0]),
        )
        clause = self.family.clause(target, output)
        return f"the share of rows where {clause}" if clause else f"the average “{target}”"

    @property
    def class_counts(self) -> list[tuple[str, int]]:
        return self.family.counts(self.y)

    def phrase(self, name: str, **values: Any) -> str:
        """One of the family's `words`, filled in."""
        known = {"target": self.data.design.target, "n_outputs": self.family.n_outputs}
        return getattr(self.family.words, name).format(happens=self.happens, **known, **values)

    def text(self, value: float) -> str:
        return self.family.text(value, self.plain)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The figures behind the report, to be written as CSV."""
        rules = pd.DataFrame(self.summaries["rules"]["rules"])
        if len(rules):
            rules["conditions"] = rules["conditions"].map("; ".join)
            rules["class"] = [self.family.labels[k] for k in rules["class"]]
        tables = {
            "scores": self.scores,
            "tests": self.tests,
            "calibration": self.calibration.bins,
            "classes": self.classes,
            "completeness": self.completeness,
            **group_tables(self.groups),
            "constraints": self.constraints,
            "periods": self.periods,
            "gaps": self.gaps.columns,
            "importance": pd.DataFrame(self.summaries["importance"]),
            "rules": rules,
            "triage": self.decisions.classes,
            "savings": self.decisions.savings,
            "decision_curve": self.decisions.curve,
            "convergence": pd.DataFrame(self.summaries["convergence"]),
        }
        if self.over_time is not None:
            tables["survival_curves"] = self.over_time.curves
            tables["concordance"] = pd.DataFrame(
                [bounded("concordance", self.over_time.concordance)]
            )
        return {name: table for name, table in tables.items() if table is not None and len(table)}
