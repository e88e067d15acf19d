"""What a fitted imputer left out, whether its chains agree, and its residuals."""

from typing import Any

import numpy as np
import pandas as pd

from gapwood.missing.design import COLUMN, Design
from gapwood.stats.convergence import convergence
from gapwood.table.names import ColumnNames


def left_out_table(imputer: Any, columns: Any) -> pd.DataFrame:
    schema, plan = imputer.schema_, imputer.plan_
    finder, names = ColumnNames(schema.names), schema.names
    wanted = finder.positions("columns", list(imputer.traces_) if columns is None else columns)
    named = finder.each("predictors", imputer.predictors, finder.positions)
    owners = plan.terms[:, COLUMN].astype(np.intp)
    offered = np.bincount(owners[1:], minlength=len(names))
    needed = np.array([max(len(column.levels) - 1, 1) for column in schema.columns])
    steps, rows = {step.column: step for step in plan.steps}, []
    for j in (j for j in wanted if j in steps):
        used = np.bincount(owners[steps[j].predictors[1:]], minlength=len(names))
        indirect = [k for k in plan.predicting_columns(steps[j]) if k < len(names) and not used[k]]
        used[indirect] = needed[indirect]
        for other in np.flatnonzero(used[: len(names)] < needed):
            column = schema.columns[other]
            if other == j or (plan.clusters and other == plan.clusters.column):
                continue
            if used[other]:
                reason = f"{needed[other] - used[other]} of {len(column.levels)} levels pooled"
            elif column.empty:
                reason = "no observed value"
            elif not offered[other]:
                reason = "no repeated level" if len(column.levels) > 1 else "constant"
            elif names[j] in imputer.derived_:
                reason = "not in its expression"
            elif plan.rules and other in plan.rules.followers(j):
                reason = "follows from this column"
            elif steps[j].method == "sample":
                reason = "the method uses no predictors"
            elif other not in named.get(j, [other]):
                reason = "not among the given predictors"
            else:
                reason = (
                    "only through factors"
                    if len(plan.factors) and len(used) > len(names)
                    else "screened out"
                )
            rows.append((names[j], names[other], reason))
    return pd.DataFrame(rows, columns=["column", "predictor", "reason"])


def convergence_table(traces: dict[Any, np.ndarray]) -> pd.DataFrame:
    rows = pd.MultiIndex.from_tuples(
        [(name, statistic) for name in traces for statistic in ("mean", "sd")],
        names=["column", "statistic"],
    )
    if not traces:
        return pd.DataFrame({"rhat": [], "ess": []}, rows).reset_index()
    draws = np.stack(list(traces.values()), axis=2)
    rhat, ess = convergence(draws[:, draws.shape[1] // 5 :])
    return pd.DataFrame({"rhat": rhat.ravel(), "ess": ess.ravel()}, rows).reset_index()


def residual_table(imputer: Any, X: Any, columns: Any) -> pd.DataFrame:
    schema, plan = imputer.schema_, imputer.plan_
    steps = {s.column: s for s in plan.steps if s.own and not s.takes_classes}
    if columns is None:
        wanted = [j for j in sorted(steps) if schema.names[j] in imputer.traces_]
    else:
        wanted = ColumnNames(schema.names).positions("columns", columns)
    frame, table = imputer._encode(X)
    completed, residuals = plan.extended(table).copy(), {}
    for j, imputed in imputer.completer_.draw_many(table, 1, 1).items():
        completed[j, np.isnan(table[j])] = imputed[0]
    for j in wanted:
        if j not in steps:
            raise ValueError(f"Column {schema.names[j]!r} has no linear model, so no residuals.")
        rows = np.flatnonzero(~np.isnan(table[j])).astype(np.uint32)
        terms = plan.terms[[*steps[j].predictors, steps[j].own.start]]
        cross = Design(completed, rows, terms).cross()
        slopes = np.linalg.lstsq(cross[:-1, :-1], cross[:-1, -1], rcond=1e-12)[0]
        cells = np.full(len(frame), np.nan)
        cells[rows] = Design(completed, rows, terms).combine(np.append(-slopes, 1.0))
        residuals[schema.names[j]] = cells * steps[j].profile.scale
    return pd.DataFrame(residuals, index=frame.index)
