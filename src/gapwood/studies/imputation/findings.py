"""The simulation's worst cases, as a short table and in words."""

import pandas as pd

from gapwood.studies.imputation.analyses import STATED, UNSTATED
from gapwood.studies.imputation.scenarios import SCENARIOS
from gapwood.studies.imputation.simulation import CASES, DEFAULT, INFORMED, MEANS, NORM

_GROUPS = {"linear": "MCAR and MAR", "logistic": "MCAR and MAR", "mnar": "MNAR", "wide": "Wide"}


def worst_cases(summary: pd.DataFrame) -> pd.DataFrame:
    """For each group of scenarios and each method, the extremes over scenarios and coefficients."""
    groups = summary["data"].map({s.name: _GROUPS[s.family] for s in SCENARIOS})
    rows = summary.assign(data=groups, bias=summary["bias_percent"].abs())
    table = rows.groupby(["data", "method"], sort=False).agg(
        replications=("replications", "min"),
        largest_bias_percent=("bias", "max"),
        lowest_coverage_percent=("coverage_percent", "min"),
        highest_coverage_percent=("coverage_percent", "max"),
        typical_width=("width", "mean"),
    )
    return table.reset_index()


def findings(worst: pd.DataFrame) -> list[str]:
    rows = worst.set_index(["data", "method"])

    def said(group: str, method: str) -> str:
        row = rows.loc[group, method]
        return (
            f"{row.lowest_coverage_percent:.1f} to {row.highest_coverage_percent:.1f}% with a bias "
            f"of up to {row.largest_bias_percent:.1f}%"
        )

    def count(group: str) -> str:
        return f"{rows.loc[group, DEFAULT].replications:,.0f} replications"

    usual = _GROUPS["linear"]
    return [
        f"On simulated MCAR and MAR gaps ({count(usual)} a scenario), the default's 95% intervals "
        f"cover {said(usual, DEFAULT)}, and those of norm {said(usual, NORM)}. Complete cases "
        f"cover {said(usual, CASES)}, and mean imputation {said(usual, MEANS)}.",
        f"With more columns than rows ({count('Wide')}), the default covers "
        f"{said('Wide', DEFAULT)}.",
        f"Under MNAR the default covers {said('MNAR', DEFAULT)}. Told the true departure, it "
        f"covers {said('MNAR', INFORMED)}.",
    ]


def analysis_findings(summary: pd.DataFrame) -> list[str]:
    def said(method: str) -> str:
        rows = summary[summary["method"] == method]
        worst, coverage = rows.loc[rows["bias_percent"].abs().idxmax()], rows["coverage_percent"]
        return (
            f"{coverage.min():.1f} to {coverage.max():.1f}% with a bias of up to "
            f"{abs(worst.bias_percent):.1f}% ({worst.data}: {worst.term})"
        )

    return [
        "On interactions, curves, Cox models, derived and censored columns and clusters "
        f"({summary['replications'].max():,} replications a design), intervals cover "
        f"{said(STATED)} when the analysis is stated, and {said(UNSTATED)} when nothing is."
    ]
