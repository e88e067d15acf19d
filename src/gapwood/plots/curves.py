"""ROC, precision-recall and calibration curves of the treatments of gaps."""

import pandas as pd
from matplotlib.figure import Figure

from gapwood.plots.panels import blocks, treatment_colour
from gapwood.plots.style import GREY, styled

_VARIANTS = ("paper", "default")


@styled()
def plot_curves(predictions: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    """The legends give the areas from `scores`. Dotted lines are what guessing achieves."""
    from sklearn.metrics import precision_recall_curve, roc_curve

    areas = scores.set_index(["data", "method"])
    figure, parts = blocks(predictions, (1, 4), 3.1, subplot_kw={"xlim": (0, 1), "ylim": (0, 1.01)})
    for rows, (axes,) in parts:
        for variant, roc, pr in zip(_VARIANTS, axes[:2], axes[2:], strict=True):
            chosen = rows[rows["method"].str.startswith(variant)]
            for key, own in chosen.groupby(["data", "method"], sort=False):
                name, colour = key[1].split()[1], treatment_colour(key[1])
                alarms, hits, _ = roc_curve(own["y"], own["p"])
                precision, recall, _ = precision_recall_curve(own["y"], own["p"])
                labels = [f"{name} {areas.loc[key, area]:.3f}" for area in ("roc_auc", "pr_auc")]
                roc.plot(alarms, hits, color=colour, lw=1, label=labels[0])
                pr.step(recall, precision, where="post", color=colour, lw=1, label=labels[1])
            roc.plot([0, 1], [0, 1], ":", color=GREY)
            pr.axhline(rows["y"].mean(), ls=":", color=GREY)
            roc.set(title=f"{variant}: ROC", xlabel="false positive rate", ylabel="recall")
            pr.set(title=f"{variant}: precision-recall", xlabel="recall", ylabel="precision")
            for ax, place in ((roc, "lower right"), (pr, "lower left")):
                ax.legend(loc=place, fontsize=8, handlelength=1, frameon=True, edgecolor="none")
    return figure


@styled()
def plot_calibration(bins: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Square-root axes, because most bins of a rare event lie near zero."""
    results = tests.set_index(["data", "method"])
    figure, parts = blocks(bins, (1, 2), 4, sharey=True)
    for rows, (axes,) in parts:
        for variant, ax in zip(_VARIANTS, axes, strict=True):
            chosen = rows[rows["method"].isin([f"{variant} {t}" for t in ("Cont", "Ext", "MIA")])]
            for key, own in chosen.groupby(["data", "method"], sort=False):
                test, colour = results.loc[key], treatment_colour(key[1])
                label = f"{key[1].split()[1]}: HL {test['hl']:.1f}, p = {test['p']:.2g}"
                ax.plot(own["predicted"], own["rate"], "o-", color=colour, ms=3, lw=1, label=label)
                ax.vlines(own["predicted"], own["lower"], own["upper"], color=colour, alpha=0.35)
            ax.plot([0, 1], [0, 1], ":", color=GREY)
            root = (lambda x: abs(x) ** 0.5, lambda x: x**2)
            ax.set_xscale("function", functions=root)
            ax.set_yscale("function", functions=root)
            ticks = [0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1]
            ax.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks)
            ax.set(title=variant, xlabel="predicted probability")
            ax.legend(loc="upper left")
        axes[0].set_ylabel("observed event rate")
    return figure
