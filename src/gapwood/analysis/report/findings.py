"""The findings at the top of the report, in plain text for someone who is no statistician."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gapwood.analysis.explanation import AVERAGE, LINEAR, STACK
from gapwood.analysis.report.comparison import ALPHA
from gapwood.analysis.report.evidence import Evidence
from gapwood.analysis.report.fairness import Groups
from gapwood.analysis.report.proxies import LEAST_GROUP_ROWS
from gapwood.table.wording import counted, listed, percent, quoted, value_text

MODELS = {
    STACK: "the combined model",
    "bart": "the sum of trees (BART)",
    "tree": "the Bayesian tree",
    "forest": "the forest",
    "boosting": "boosting (XGBoost)",
    "deep_boosting": "boosting with deep trees",
    "shallow_boosting": "boosting with shallow trees",
    "smooth_boosting": "boosting with a strong penalty",
    "neighbours": "the neighbours model",
    "kernel": "the kernel model",
    "mixed_kernel": "the kernel model that mixes columns",
    LINEAR: "the linear model",
    AVERAGE: "guessing the average",
}
RARE_CLASS_ROWS, FEW_ROWS = 20, 100
SETTLED_RHAT = 1.01
_SMALL_GAP, _CLEAR_LEAD = 0.03, 0.05


class Finding(NamedTuple):
    section: str  # the anchor of the part of the report that bears it out
    headline: str
    detail: str
    is_warning: bool = False


def findings(e: Evidence) -> list[Finding]:
    """Without a model that beats the average, nothing is said of what the model has learned."""
    parts = [
        _quality,
        _constraints,
        _leaks,
        _wild,
        _thin_data,
        _groups,
        _drivers,
        _gaps,
        _trust,
        _slices,
        _triage,
        _collecting,
    ]
    if not e.recommendation.beats_average:
        parts = [_quality, _constraints, _leaks, _wild, _thin_data, _groups, _gaps]
    return [finding for part in (_drift, *parts, _convergence) for finding in part(e)]


def model_name(name: str) -> str:
    return MODELS.get(name, name)


def _names(columns: Iterable[str]) -> str:
    return listed(list(map(quoted, columns)))


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _quality(e: Evidence) -> Iterator[Finding]:
    target, scores = quoted(e.data.design.target), e.scores.set_index("model")
    own, plain, advice = scores.loc[STACK], scores.loc[AVERAGE], e.recommendation
    if not advice.beats_average:
        yield Finding(
            "models",
            f"No model is recommended: none was shown to predict {target}."
            if not (e.tests["verdict"][e.tests["against"] == AVERAGE] == "better").any()
            else f"The combined model was not shown to predict {target}, so it is not recommended.",
            "On rows that it had not seen, the combined model did not clearly beat guessing the "
            "average. These columns may say little about it, or there may be too few rows to tell. "
            "Do not act on the predictions.",
            True,
        )
        return
    how = e.family.quality(e.data.design.target, own, plain)
    grade = next(w for least, w in _GRADES if own["skill"] >= least)
    yield Finding("models", f"{target} can be predicted {grade}.", how)
    skills = (
        f"It removes {percent(own['skill'])} of the {e.family.words.error} of guessing the average"
    )
    linear = percent(max(scores.loc[LINEAR, "skill"], 0))
    if advice.beaten_by:
        best = scores.loc[advice.beaten_by, "skill"].idxmax()
        free = " It does not keep to your constraints." if best in e.summaries["sat_out"] else ""
        yield Finding(
            "models",
            f"Use the combined model, though {model_name(best)} alone did better here.",
            f"{skills}, against {percent(scores.loc[best, 'skill'])}. That winner was picked after "
            "the test, which flatters it, and the saved predictions are the combined model's."
            + free,
        )
    elif advice.beats_linear:
        lead = (own["skill"] - scores.loc[LINEAR, "skill"]) / (1 - scores.loc[LINEAR, "skill"])
        margin = "clearly" if lead > _CLEAR_LEAD else "narrowly"
        yield Finding(
            "models",
            f"Use the combined model: it {margin} beats a simple linear one.",
            f"{skills}, and a linear model removes {linear}.",
        )
    else:
        yield Finding(
            "models",
            "Use the combined model, though a simple linear one may do as well.",
            f"{skills}, and a linear model removes {linear}. That difference could be chance.",
        )


_GRADES = (0.8, "very well"), (0.4, "well"), (0.1, "in part"), (-np.inf, "only a little")


def _constraints(e: Evidence) -> Iterator[Finding]:
    if not len(table := e.constraints):
        return
    ways = [
        f"never {never} as {listed([quoted(name) for name in own], len(own), 'or')} rises"
        for direction, never in (("increasing", "falls"), ("decreasing", "rises"))
        if len(own := table["column"][table["direction"] == direction])
    ]
    out = list(map(model_name, e.summaries["sat_out"]))
    yield Finding(
        "models",
        f"The model keeps to your {'constraint' if len(table) == 1 else 'constraints'}.",
        f"With all else unchanged, its {e.phrase('prediction')} {', and '.join(ways)}. That does "
        "not cover gaps in those columns, nor the ends of a prediction's range. Left out of the "
        f"blend for not keeping to that: {listed(out, len(out))}.",
    )
    if len(wrong := table["column"][table["contradicted"]]):
        yield Finding(
            "models",
            f"The data go against your constraint on {_names(wrong)}.",
            "On rows that the model had not seen, its errors run the other way by more than chance "
            "explains, over all of the values or some. Check the direction. If it must stand, the "
            "predictions are off along that column, and their ranges may not allow for it.",
            True,
        )


def _drift(e: Evidence) -> Iterator[Finding]:
    design = e.data.design
    if not design.drifts or e.periods is None:
        return
    target, time = quoted(design.target), quoted(design.time)
    figures = listed([e.text(value) for value in e.periods["actual"]], len(e.periods))
    detail = f"From the earliest period to the latest, {e.by_period} is {figures}. Each period was "
    detail += "predicted from earlier ones only. "
    if e.family.accrues:
        detail += "Recent rows may only have had less time for the outcome to show: if so, leave "
        detail += "their outcome empty, or the predictions are off. "
    if design.time not in design.predictors:
        detail += f"{time} is not used to predict. If the change is real, add it with --keep."
    else:
        detail += f"{time} is used to predict, which assumes that the change is real and lasts."
    if design.group and not design.keeps_units_apart:
        detail += f" The scores are for a {quoted(design.group)} that the model has seen before."
    is_warning = e.family.accrues or design.time not in design.predictors
    yield Finding("periods", f"{target} changes with {time}.", detail, is_warning)


def _leaks(e: Evidence) -> Iterator[Finding]:
    design = e.data.design
    left_out = {c: why["reason"] for c, why in design.set_aside.items() if why["kind"] == "leak"}
    if left_out:
        first, were = next(iter(left_out)), "was" if len(left_out) == 1 else "were"
        yield Finding(
            "reading",
            f"{_names(left_out)} {were} left out for giving the answer away.",
            f"{quoted(first)}: {left_out[first]} Such a column is usually filled in after the "
            "outcome. If it is known beforehand, bring it back with --keep.",
            True,
        )
    if design.suspects:
        first, target = next(iter(design.suspects)), quoted(design.target)
        yield Finding(
            "reading",
            f"Check that {_names(design.suspects)} would be known before {target} is.",
            f"{quoted(first)}: {design.suspects[first]} That may be honest. But if it is recorded "
            "afterwards, the scores here are too good: run again with --ignore.",
            True,
        )


def _wild(e: Evidence) -> Iterator[Finding]:
    if wild := e.data.design.wild:
        target, rows = e.data.design.target, e.data.rows["file_row"].iloc[wild]
        values = listed([value_text(value) for value in e.data.frame[target].iloc[wild]])
        yield Finding(
            "reading",
            f"Check {quoted(target)} in {'row' if len(wild) == 1 else 'rows'} "
            f"{listed([str(row) for row in rows], 10)} of the file: it is {values}.",
            "That is far beyond every other value, and no column accounts for it, so it counts "
            "in no fit and no score. Correct it, or declare it with --missing. If it is real, "
            "the predictions do not allow for such extremes.",
            True,
        )


def _thin_data(e: Evidence) -> Iterator[Finding]:
    if (n_rows := len(e.data.tested)) < FEW_ROWS:
        detail = "Every figure here is rough. Look at its range before you rely on it."
        yield Finding("models", f"Only {n_rows} rows could be tested.", detail, True)
    elif e.over_time and e.over_time.n_events < RARE_CLASS_ROWS:
        headline = f"Only {e.over_time.n_events} rows had the event."
        yield Finding("trust", headline, "Little can be learned or checked from so few.", True)
    elif rare := [f"{name} ({n})" for name, n in e.class_counts if n < RARE_CLASS_ROWS]:
        headline = f"Some classes have very few rows: {listed(rare)}."
        yield Finding("trust", headline, "Little can be learned or checked about them.", True)


def _groups(e: Evidence) -> Iterator[Finding]:
    for own in e.groups:
        yield _decisions(e, own)
        yield from _errors(e, own)
        yield from _proxies(own)


def _decisions(e: Evidence, own: Groups) -> Finding:
    column, is_used = quoted(own.column), own.column in e.data.design.predictors
    is_used |= own.column == e.data.design.roles.get("exposure")
    use = f"The model {'uses' if is_used else 'does not use'} {column}"
    if not (gaps := own.gaps("decision")):
        why = f"That takes two groups of {LEAST_GROUP_ROWS} tested rows, not all of one unit."
        return Finding("groups", f"{use}, and its groups could not be compared.", why, True)
    gap = gaps[0]
    headline = f"{use}. No clear difference was found in its decisions between the groups."
    if gap.is_clear:
        headline = f"{use}, {'and' if is_used else 'yet'} {own.told(gap, e.text, ranges=False)}."
    parts = [_sentence(own.told(gap, e.text))]
    if gap.is_clear and gap.measure == "low":  # the adverse impact ratio of lenders and employers
        least, most = sorted(own.rate(gap.measure, name)["value"] for name in gap[1:3])
        parts.append(f"The lower share is {least / most:.2f} times the higher.")
    if actual := own.actual_beside(gap):
        parts.append(f"As recorded, {own.told(actual, e.text)}.")
    if e.policy.costs:
        parts.append(f"Decisions are at {'your' if e.settings.costs else 'the example'} costs.")
    if small := own.small:
        parts.append(f"Too small to compare: {_names(small)}.")
    if own.column in e.data.design.predictors:
        parts.append("To keep the column out of the model, name it with --protected.")
    return Finding("groups", headline, " ".join(parts), gap.is_clear)


def _errors(e: Evidence, own: Groups) -> Iterator[Finding]:
    if gaps := own.gaps("error"):
        among, is_clear = f"between the groups of {quoted(own.column)}", gaps[0].is_clear
        headline = f"The model's errors differ {among}."
        if not is_clear:
            headline = f"No clear difference was found in the model's errors {among}."
        parts = [_sentence(own.told(gap, e.text)) for gap in gaps if gap.is_clear == is_clear]
        if len(parts) < len(gaps):
            parts.append("The other kind of error does not clearly differ.")
        if len(gaps) < sum(measure.kind == "error" for measure in own.measures.values()):
            parts.append("The other kind of error had too few rows to compare.")
        yield Finding("groups", headline, " ".join(parts), is_clear)


def _proxies(own: Groups) -> Iterator[Finding]:
    if own.proxies is None:
        return
    column, (together, alone) = quoted(own.column), own.proxies
    how = (
        f"Given one row in the group {quoted(together['group'])} and one outside it, the columns "
        f"in use tell which is which {percent(together['auc'])} of the time "
        f"({percent(together['auc_lower'])} to {percent(together['auc_upper'])}). A coin would "
        "get 50%."
    )
    if not together["is_clear"]:
        yield Finding("groups", f"The other columns were not found to reveal {column}.", how)
        return
    extent = next(words for least, words in _REVEALS if together["auc"] >= least)
    headline = f"The other columns together reveal {column} {extent}."
    if len(clear := alone[alone["is_clear"]].head(3)):
        strongest = "proxy is" if len(clear) == 1 else "proxies are"
        headline += f" Its strongest {strongest} {_names(clear['predictor'])}."
        each = (f"{quoted(row.predictor)} gets {percent(row.auc)}" for row in clear.itertuples())
        how += f" Alone, {listed(each)}."
    how += " So the model can treat the groups differently without seeing them."
    yield Finding("groups", headline, how, bool(together["auc"] >= _REVEALS[-2][0]))


_REVEALS = (0.95, "almost fully"), (0.8, "largely"), (0.65, "in part"), (-np.inf, "a little")


def _drivers(e: Evidence) -> Iterator[Finding]:
    clear = [row for row in e.summaries["importance"] if row["lower"] > 0]
    if not clear:
        detail = "Scrambling any one of them changes little, perhaps as others say the same."
        yield Finding("drivers", "No single column stands out.", detail)
        return
    names = [row["column"] for row in clear[:3]]
    yield Finding(
        "drivers",
        f"{_names(names)} {'matters' if len(names) == 1 else 'matter'} most.",
        f"Scrambling {quoted(names[0])} raises the model's error by {clear[0]['increase']:,.0%}. "
        "This shows what the model relies on, not what causes the outcome.",
    )


def _gaps(e: Evidence) -> Iterator[Finding]:
    table, target = e.gaps.columns, quoted(e.data.design.target)
    if not len(table):
        yield Finding("gaps", "Nothing is missing.", "Every row has a value in every column used.")
        return
    extent = f"{percent(e.gaps.row_share)} of rows have a gap, and none was dropped."
    telling = table[table["p_holm"] < ALPHA].sort_values("p", kind="stable")
    if not len(telling):
        headline = f"The gaps were not found to say anything about {target}."
        if table["p"].isna().all():
            headline = f"There are too few gaps to tell if they say anything about {target}."
        yield Finding("gaps", headline, extent)
        return
    top = telling.iloc[0]
    missing, present = e.text(top["when_missing"]), e.text(top["when_present"])
    effect = e.phrase("gap_effect", value=missing, label=top["label"])
    others = f" The gaps of {counted(len(telling) - 1, 'other column')} carry a signal too."
    yield Finding(
        "gaps",
        "A missing value is itself a signal.",
        f"Where {quoted(top['column'])} is missing, {target} {effect}, against {present} elsewhere."
        f"{others if len(telling) > 1 else ''} {extent}",
    )


def _trust(e: Evidence) -> Iterator[Finding]:
    _, gap, p_value, coverage = e.calibration
    if coverage is not None:
        level = e.policy.level
        short = coverage.upper < level and coverage.value < level - _SMALL_GAP
        verdict = "are too narrow" if short else "hold"
        if (
            not e.family.is_discrete
            and coverage.lower > level
            and coverage.value > level + _SMALL_GAP
        ):
            verdict = "are wider than they need be"
        detail = f"The {percent(level)} ranges held the true value in {percent(coverage.value)} "
        yield Finding("trust", f"The predicted ranges {verdict}.", detail + "of rows.", short)
        return
    detail = f"Predicted and actual rates differ by {e.family.gap_text(gap, e.plain)} on average"
    if e.data.design.drifts:
        headline = "Do not take the probabilities at face value: the rate changes over time."
        yield Finding("periods", headline, f"{detail} in the periods tested.", True)
    elif not p_value < ALPHA:
        headline = "The probabilities can be taken at face value."
        if len(e.data.tested) < 3 * FEW_ROWS:
            headline = "No fault was found in the probabilities, though on few rows."
        yield Finding("trust", headline, f"{detail}, which chance can explain.")
    elif gap < _SMALL_GAP:
        headline = "The probabilities are close to the actual rates."
        yield Finding("trust", headline, f"{detail}: little, but more than chance explains.")
    else:
        headline = "Do not take the probabilities at face value."
        yield Finding("trust", headline, f"{detail}, which is more than chance explains.", True)


def _slices(e: Evidence) -> Iterator[Finding]:
    if len(e.completeness) == 2 and e.completeness["rows"].min() >= RARE_CLASS_ROWS:
        yield from _contrast(e, e.completeness, "complete rows and rows with gaps")
    for own in e.groups:
        among = f"the groups of {quoted(own.column)}"
        for_quality = "outcome" not in own.measures  # which `_errors` has compared already
        yield from _contrast(e, own.shown_scores, among, own.column, for_quality)


def _contrast(
    e: Evidence, table: pd.DataFrame, among: str, column: str = "", for_quality: bool = True
) -> Iterator[Finding]:
    def name(row: pd.Series) -> str:
        group = f"the group {quoted(row['kind'])} of {quoted(column)}"
        return group if column else row["kind"].lower()

    if len(off := table[table["p_holm"] < ALPHA].sort_values("p", kind="stable")):
        row = off.iloc[0]
        way = "high" if row["predicted"] > row["actual"] else "low"
        detail = f"The model expected {e.text(row['predicted'])} on average, and the actual figure "
        detail += f"was {e.text(row['actual'])}."
        unit = e.family.bias_unit(row["actual"], e.plain)
        is_large = abs(row["predicted"] - row["actual"]) > _SMALL_GAP * unit
        headline = (
            f"{e.family.words.runs} {'too' if is_large else 'a little'} {way} for {name(row)}."
        )
        yield Finding("trust", headline, detail, is_large)
    score, words = e.family.words.quality, e.family.words.quality_name
    known = table[(table["rows"] >= RARE_CLASS_ROWS) & table[f"{score}_upper"].notna()]
    if for_quality and len(known) > 1:
        ordered = known.sort_values(score, ascending=e.family.quality_sign < 0, kind="stable")
        best, worst = ordered.iloc[0], ordered.iloc[-1]
        low, high = sorted([worst, best], key=lambda row: row[score])
        headline = f"No clear difference in {words} between {among}."
        # The two extremes were picked from every pair, so their margins are widened for that.
        widening = ndtri(ALPHA / len(known) / (len(known) - 1)) / ndtri(ALPHA / 2)
        margins = low[f"{score}_upper"] - low[score], high[score] - high[f"{score}_lower"]
        if high[score] - low[score] > widening * np.hypot(*margins):
            headline = f"The model does better for {name(best)} than for {name(worst)}."
        detail = f"The model's {words} is {e.text(best[score])} for {name(best)} and "
        yield Finding("trust", headline, f"{detail}{e.text(worst[score])} for {name(worst)}.")


def _triage(e: Evidence) -> Iterator[Finding]:
    classes, savings = e.decisions.classes.set_index("triage"), e.decisions.savings
    if savings is not None:
        blind = savings[savings["strategy"].isin(["approve all", "intervene on all"])]
        best = blind.loc[blind["loss"].idxmin()]
        whose = "your" if e.settings.costs else "the example"
        rule = "acting on no row" if best["strategy"] == "approve all" else "acting on every row"
        headline = f"At {whose} costs, triage does not clearly beat {rule}."
        if best["saved"] > 0 and best["p_holm"] < ALPHA and best["loss"] > 0:
            share = percent(best["saved"] / best["loss"])
            headline = f"At {whose} costs, triage is {share} cheaper than {rule}."
        detail = "No row is marked high risk."
        if "high" in classes.index:
            share, caught = map(percent, classes.loc["high", ["share", "of_all"]])
            detail = f"It marks {share} of rows as high risk, and they hold {caught} of those "
            detail += f"where {e.happens}."
        if e.policy.prevalence:
            detail += " These figures are for the prevalence that you stated."
        if not e.settings.costs:
            detail += " The example takes a miss to cost five false alarms: set your own costs."
        yield Finding("decisions", headline, detail)
    elif e.policy.limit is not None:
        shares = classes["share"].reindex(["high", "low", "moderate"], fill_value=0).map(percent)
        yield Finding(
            "decisions",
            f"{shares['high']} of rows are clearly above {value_text(e.policy.limit, 15)}.",
            f"{shares['low']} are clearly below it, and {shares['moderate']} could be either.",
        )
    elif len(classes) == 2:
        doubtful, others = map(e.text, classes.loc[["review", "accept"], "outcome"])
        detail = e.phrase("review_effect", value=doubtful)
        yield Finding(
            "decisions",
            f"{percent(classes.loc['review', 'share'])} of rows are marked for review.",
            f"There the model {detail}, against {others} in the rest.",
        )


def _collecting(e: Evidence) -> Iterator[Finding]:
    cells = e.work.cells
    if len(cells) and (total := cells["value"].sum()) > 0:
        by_column = cells.head(max(len(cells) // 100, 10)).groupby("column")["value"].sum()
        top = max(len(cells) // 10, 1)
        which = "The first" if top == 1 else f"The first {top:,}"
        yield Finding(
            "collect",
            f"If you can fill gaps, start with {quoted(by_column.idxmax())}.",
            f"{which} of the {counted(len(cells), 'cell')} in the work list "
            f"{'holds' if top == 1 else 'hold'} "
            f"{percent(cells['value'].head(top).sum() / total)} of the expected gain.",
        )


def _convergence(e: Evidence) -> Iterator[Finding]:
    if not all(row["worst_rhat"] <= SETTLED_RHAT for row in e.summaries["convergence"]):
        yield Finding(
            "limits",
            "The range around each prediction is approximate.",
            "The random searches behind the model did not fully converge, as is usual for trees. "
            "The scores above were measured on unseen rows, so they stand.",
        )
