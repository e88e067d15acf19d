"""The report's charts, from its evidence."""

from typing import Any

import numpy as np

from gapwood.analysis.explanation import AVERAGE, LINEAR, STACK
from gapwood.analysis.report.comparison import ALPHA
from gapwood.analysis.report.evidence import Evidence
from gapwood.analysis.report.findings import RARE_CLASS_ROWS, model_name
from gapwood.plots.analyse import Bar, Scale, Series, bar_chart, line_chart, stack_chart
from gapwood.table.wording import counted, percent, value_text

Chart = dict[str, Any]

_STRATEGIES = {
    "triage": "This triage",
    "cost threshold": "The model, without reviews",
    "threshold 0.5": "The model, acting above 50%",
    "approve all": "Acting on no row",
    "intervene on all": "Acting on every row",
}
_BARS, _CLASSES = 12, 6


def charts(e: Evidence) -> dict[str, Any]:
    return {
        "models": _models(e),
        "gaps": _gaps(e),
        "calibration": _calibration(e),
        "importance": _importance(e),
        "dependence": _dependence(e),
        "is_flat": _is_flat(e),
        "omits_classes": len(e.family.watched) > _CLASSES,
        "rules": _rules(e),
        "losses": _losses(e),
        "curve": _curve(e),
        "survival": _survival(e),
        "collect": _collect(e),
        "sensitivity": [_sensitivity(e, found) for found in e.summaries["sensitivity"]],
    }


def _scale(e: Evidence, values: Any) -> Scale:
    return Scale.over([*e.family.anchors, *values], e.family.tick)


def _models(e: Evidence) -> Chart:
    bars = []
    for row in e.scores.sort_values("skill", ascending=False, kind="stable").itertuples():
        name, is_baseline = model_name(row.model), row.model in (AVERAGE, LINEAR)
        tone = "main" if row.model == STACK else "grey" if is_baseline else "soft"
        note = "baseline" if is_baseline else ""
        label, bounds = name.removeprefix("the "), (row.skill_lower, row.skill_upper)
        label = label[0].upper() + label[1:]
        bars.append(Bar(label, row.skill, f"{round(row.skill, 3) + 0.0:.1%}", *bounds, tone, note))
    return bar_chart(bars, floor=-0.5)


def _gaps(e: Evidence) -> Chart:
    return bar_chart(
        [
            Bar(row.column, row.share, percent(row.share), tone=tone)
            for row in e.gaps.columns.head(_BARS).itertuples()
            for tone in ["warm" if row.p_holm < ALPHA else "grey"]
        ],
        reach=[0.1],
    )


def _calibration(e: Evidence) -> Chart:
    bins = e.calibration.bins
    values = bins.drop(columns="rows").to_numpy().ravel()
    scale = Scale.over(values, e.family.tick)
    ends = scale.low, scale.high
    bounds = {"lower": bins["actual_lower"], "upper": bins["actual_upper"]}
    series = [
        Series("Perfect", ends, ends, "grey", dashed=True),
        Series("The model", bins["predicted"], bins["actual"], dots=True, **bounds),
    ]
    return line_chart(series, scale, scale, *e.family.words.axes)


def _importance(e: Evidence) -> Chart:
    return bar_chart(
        [
            Bar(
                name,
                value,
                f"{round(value, 3) + 0.0:+,.1%}",
                lower,
                upper,
                "main" if lower > 0 else "grey",
            )
            for name, value, lower, upper in map(dict.values, e.summaries["importance"][:_BARS])
        ]
    )


def _shown_outputs(e: Evidence) -> list[int]:
    watched = np.array(e.family.watched)
    commonest = np.argsort(-e.baseline[watched], kind="stable")[:_CLASSES]
    return sorted(watched[commonest].tolist())


def _dependence(e: Evidence) -> list[tuple[str, Chart]]:
    outputs, curves = _shown_outputs(e), e.summaries["dependence"]
    # A gap can weigh more than any value, and would flatten every line if it set the scale.
    spanned = [
        means[k]
        for curve in curves
        for value, means in zip(curve["values"], curve["means"], strict=True)
        for k in outputs
        if value is not None or len(outputs) > 1 or not curve["ordered"]
    ]
    scale, panels = _scale(e, spanned), []
    names = [e.class_counts[k][0] for k in outputs] if len(outputs) > 1 else [""]
    for curve in curves:
        values, means = curve["values"], np.array(curve["means"])[:, outputs]
        labels = ["(missing)" if value is None else value for value in values]
        if curve["ordered"] and (size := len(values) - (values[-1] is None)) > 2:
            chart = _steps(e, labels, means, size, names, scale)
        elif len(outputs) > 1:
            chart = stack_chart(labels, means, names)
        else:
            pairs = zip(labels, means[:, 0], strict=True)
            bars = [Bar(label, mean, e.text(mean)) for label, mean in pairs]
            chart = bar_chart(bars, around=e.family.origin(e.y), reach=scale[:2])
        panels.append((curve["column"], chart))
    return panels


def _is_flat(e: Evidence) -> bool:
    """Whether a good model moves little with any one column."""
    reach = max(np.ptp(curve["means"], axis=0).max() for curve in e.summaries["dependence"])
    return e.scores["skill"].iloc[0] > 0.4 and e.family.is_flat(reach)


def _steps(
    e: Evidence, labels: list[str], means: np.ndarray, size: int, names: list[str], y: Scale
) -> Chart:
    """The values are quantiles, so even steps put the most room where the most rows are."""
    n_ticks = 4 if max(map(len, labels[:size])) < 8 else 2
    marked = np.arange(0, size, -(-(size - 1) // (n_ticks - 1))) if n_ticks > 2 else [0, size - 1]
    x = Scale(0, size - 1, [(round(100 * i / (size - 1), 2), labels[i]) for i in marked])
    series = []
    for k, (name, own) in enumerate(zip(names, means.T, strict=True)):
        tone = f"class{k}" if name else "main"
        series.append(Series(name, range(size), own[:size], tone, dots=True))
        if len(own) > size:
            words = "If missing" * (k == len(names) - 1) + f": {e.text(own[-1])}" * (not name)
            ends = [0, size - 1] if y.low <= own[-1] <= y.high else []
            words += "" if ends else ", off the chart"
            level = [own[-1]] * len(ends)
            series.append(Series(words, ends, level, tone if name else "warm", dashed=True))
    return line_chart(series, x, y)


def _rules(e: Evidence) -> Chart:
    summary, bars = e.summaries["rules"], []
    for rule in summary["rules"]:
        value, lower, upper = (rule[key] for key in ("value", "lower", "upper"))
        note = f"{counted(rule['rows'], 'row')}, {percent(rule['rows'] / summary['counted_on'])}"
        lines = [("and" if k else "If", text) for k, text in enumerate(rule["conditions"])]
        if len(e.family.watched) > 1:
            lines.append(("then", e.family.clause(e.data.design.target, rule["class"])))
        tone = "main" if rule["rows"] >= RARE_CLASS_ROWS else "grey"
        bars.append(Bar(lines, value, e.text(value), lower, upper, tone, note))
    return bar_chart(bars, around=e.family.origin(e.y))


def _losses(e: Evidence) -> Chart | None:
    if e.decisions.savings is None:
        return None
    table = e.decisions.savings.set_index("strategy")[["loss", "loss_lower", "loss_upper"]] * 100
    return bar_chart(
        [
            Bar(label, loss, value_text(loss, 3), low, high, "main" if key == "triage" else "grey")
            for key, label in _STRATEGIES.items()
            for loss, low, high in [table.loc[key]]
        ]
    )


def _curve(e: Evidence) -> Chart | None:
    if (curve := e.decisions.curve) is None or e.policy.costs is None:
        return None
    x, model, everyone = curve["threshold"], 100 * curve["net_benefit"], 100 * curve["act_on_all"]
    top, own = max(model.max(), everyone.max(), 0.01), e.policy.costs.threshold
    y = Scale.over([min(model.min(), 0), top], lambda value: value_text(value, 6))
    series = [
        Series("Acting on no row", (0, 1), (0, 0), "grey"),
        Series("Acting on every row", x, everyone, "warm"),
        Series("Acting on the model", x, model),
        Series(f"Threshold in use, {percent(own)}", (own, own), y[:2], "grey", dashed=True),
    ]
    across = Scale.over([0, x.max(), own], e.family.tick, 5)
    return line_chart(series, across, y, "Threshold for acting", "Net benefit in 100 rows")


def _survival(e: Evidence) -> Chart | None:
    if e.over_time is None:
        return None
    curves, horizon = e.over_time.curves, e.family.horizon or 0.0
    y = _scale(e, curves["risk"])
    series = [
        Series(name, own["time"], own["risk"], f"class{k}")
        for k, (name, own) in enumerate(curves.groupby("group", sort=False))
    ]
    series.append(Series("The horizon", (horizon, horizon), y[:2], "grey", dashed=True))
    x = Scale.over([0, curves["time"].max(), horizon], lambda value: value_text(value, 6), 5)
    return line_chart(series, x, y, e.data.design.roles["follow_up"], "Share with the event")


def _collect(e: Evidence) -> Chart:
    totals = e.work.cells.groupby("column")["value"].agg(["sum", "size"])
    totals["sum"] /= totals["sum"].sum() or 1
    return bar_chart(
        [
            Bar(name, share, percent(share), note=counted(size, "gap"))
            for name, share, size in totals.nlargest(8, "sum").itertuples()
        ]
    )


def _sensitivity(e: Evidence, found: dict[str, Any]) -> Chart:
    by_class = len(e.family.watched) > 1
    values = found["changed"] if by_class else np.array(found["means"])[:, e.family.watched[0]]
    bars = [
        Bar(words[0].upper() + words[1:], value, e.text(value), tone="soft" if k else "warm")
        for k, (words, value) in enumerate(zip(found["assumptions"], values, strict=True))
    ]
    means = np.ravel([mean for each in e.summaries["sensitivity"] for mean in each["means"]])
    return bar_chart(bars[by_class:], around=e.family.origin(e.y), reach=e.family.reach(means))
