"""What paper 2's tables say, in plain words."""

from collections.abc import Iterator

import pandas as pd

from gapwood.pipeline.tables import number, with_interval
from gapwood.studies.forest import names
from gapwood.studies.forest.names import (
    COMPLETE,
    IMPUTED,
    PAPER,
    TEST_GAPS,
    UNIT,
    VARIANTS,
)
from gapwood.studies.rows import pick, select
from gapwood.studies.scoreboard import Tables

_SCORES = {"rmse": "RMSE", "log_loss": "log loss"}


def findings(tables: Tables) -> Iterator[str]:
    for data, own in tables["summary"].groupby("data", sort=False):
        score, best = _ranking(select(own, cases=TEST_GAPS))
        _, on_whole = _ranking(select(own, cases=IMPUTED))
        yield (
            f"{data}. By {score} with gaps in training and test rows, best first: "
            f"{', '.join(best)}. On whole test rows, the best is {on_whole[0]}."
        )
    yield _cost_of_gaps(select(tables["contrasts"], design=UNIT))
    yield _coverage(select(tables["coverage"], design=UNIT, cases=TEST_GAPS))
    yield _recovery(select(tables["recovery"], design=UNIT, cases=COMPLETE))
    for data, own in select(tables["wide"], cases=COMPLETE).groupby("data", sort=False):
        score, best = _ranking(own)
        yield f"{data}. By {score}, best first: {', '.join(best)}."
    yield _theory(tables["theory"], tables["theory_slopes"])


def _ranking(scores: pd.DataFrame) -> tuple[str, list[str]]:
    score = next(name for name in _SCORES if name in scores and scores[name].notna().any())
    ranked = scores.sort_values(score, kind="stable")
    return _SCORES[score], [f"{m} ({number(x)})" for m, x in ranked[["method", score]].to_numpy()]


def _cost_of_gaps(contrasts: pd.DataFrame) -> str:
    def changes(contrast: str) -> str:
        own = select(contrasts, contrast=contrast)
        shares = [pick(own, "excess", method=variant) for variant in VARIANTS]
        paper, ours = ("{:+z.0%} [{:+z.0%}, {:+z.0%}]".format(*share) for share in shares)
        return f"by {paper} for the paper's forest and by {ours} for ours"

    text = f"On columns in (0, 1), imputed gaps change RMSE {changes('imputed against complete')}."
    if len(select(contrasts, contrast="deleted against imputed")):
        text += f" Deleting their rows instead changes that {changes('deleted against imputed')}."
    return text


def _coverage(coverage: pd.DataFrame) -> str:
    listed = ", ".join(f"{row.method} {row.coverage:.0%}" for row in coverage.itertuples())
    return (
        f"There, with gaps in training and test rows, {names.LEVEL:.0%} prediction intervals "
        f"cover these shares of held-out rows: {listed}."
    )


def _recovery(recovery: pd.DataFrame) -> str:
    listed = ", ".join(f"{row.method} {row.found:.1f}" for row in recovery.itertuples())
    return (
        f"Without gaps, a method's five most important columns hold this many true ones: {listed}."
    )


def _theory(curves: pd.DataFrame, slopes: pd.DataFrame) -> str:
    def slope(quantity: str, varied: str) -> str:
        return with_interval(*pick(slopes, "slope", method=PAPER, quantity=quantity, varied=varied))

    far = select(curves, quantity=names.FAR_DRAWS, method=PAPER).iloc[-1]
    return (
        f"Section 5.5, for the paper's forest: with {far['size']:,} rows, {far['value']:.0%} of "
        f"draws lie further than {names.FAR} from the truth, a share said to vanish. The distance "
        "from the complete-data forest goes as the number of imputations to the power "
        f"{slope(names.ORACLE_DISTANCE, names.IMPUTATIONS)} (claimed: -0.5), and splits on an "
        "irrelevant column as the number of columns to the power "
        f"{slope(names.NOISE_SPLITS, names.COLUMNS)} (claimed: -1)."
    )
