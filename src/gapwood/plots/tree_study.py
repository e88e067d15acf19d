"""Paper 1's results: scores, curves, importances, the chains' traces and posterior densities."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from gapwood.plots.panels import blocks, error_bars, legend_below, variant_colour
from gapwood.plots.style import BLUE, GREY, ORANGE, PURPLE, RED, SKY, plain, styled

_TITLES = {
    "log_loss": "log loss (lower is better)",
    "roc_auc": "ROC AUC",
    "extra_log_loss": "log loss minus our default MIA's",
    "accuracy": "accuracy",
    "f1": "F1",
    "entropy": "entropy (nats)",
}

_VARIANTS = ("paper", "default")
_TREATMENTS = {"Cont": PURPLE, "ContCat": SKY, "Ext": RED, "MIA": BLUE}

_SETTINGS = ("moves", "step", "min_leaf", "n_burn", "n_draws", "thin")
_CASES = 4
_RANKED = 10


def _named(method: object) -> str:
    """A method for a legend, in which a bare "paper" would pass for a printed result."""
    variant, _, treatment = str(method).partition(" ")
    ours = {"paper": "our run of the paper's sampler", "default": "our default"}.get(variant)
    return ", ".join(filter(None, (ours, treatment))) if ours else str(method)


@styled()
def plot_scores(scores: pd.DataFrame) -> Figure:
    """The base rate would squeeze the others together, so its log loss is given as text."""
    figure, parts = blocks(scores, (1, 3), 2.8, sharey=True)
    for rows, (axes,) in parts:
        trivial = rows["method"] == "base rate"
        shown, places = rows[~trivial], np.arange((~trivial).sum())
        colours = [variant_colour(method) for method in shown["method"]]
        for ax, name in zip(axes, ("log_loss", "extra_log_loss", "roc_auc"), strict=True):
            ax.hlines(places, shown[f"{name}_lower"], shown[f"{name}_upper"], colors=colours)
            ax.scatter(shown[name], places, c=colours, s=18)
            ax.set_xlabel(_TITLES[name])
            ax.xaxis.set_major_locator(MaxNLocator(5))
        axes[0].set_yticks(places, map(_named, shown["method"]))
        axes[0].set_ylim(len(shown) - 0.5, -0.5)
        axes[0].set_xlabel(f"log loss (base rate: {rows.loc[trivial, 'log_loss'].iloc[0]:.3f})")
        axes[1].axvline(0, color="0.3", lw=0.8)
    return figure


@styled()
def plot_conditions(scores: pd.DataFrame) -> Figure:
    figure, parts = blocks(scores, (1, 4), 2.8)
    for rows, (axes,) in parts:
        methods = rows.groupby("method", sort=False)
        offsets = np.linspace(-0.27, 0.27, len(methods))
        for ax, name in zip(axes, ("accuracy", "f1", "entropy", "log_loss"), strict=True):
            for offset, (method, own) in zip(offsets, methods, strict=True):
                colour = variant_colour(str(method))
                style = {"color": colour, "ms": 3, "lw": 1, "label": _named(method)}
                places = np.arange(len(own))
                ax.errorbar(places + offset, own[name], error_bars(own, name), fmt="o", **style)
            names = [f"{row.mechanism.upper()}\n{row.rate:.0%}" for row in own.itertuples()]
            ax.set_xticks(places, names, fontsize=6)
            ax.set_title(_TITLES[name])
    legend_below(parts[-1][1])
    return figure


@styled()
def plot_search(search: pd.DataFrame, band: tuple[float, float]) -> Figure:
    """A row for each setting tried, named by what its stage varies."""
    n_trials = search["trial"].nunique()
    figure, parts = blocks(search, (1, 3), 1.2 + 0.19 * n_trials, sharey=True)
    for rows, ((loss, acceptance, splits),) in parts:
        names = []
        for stage, own in rows.groupby("stage"):
            varied = [name for name in _SETTINGS if own[name].nunique() > 1] or _SETTINGS
            for trial in own.to_dict("records"):
                names.append(f"{stage}: " + ", ".join(f"{n} {trial[n]}" for n in varied))
        places, chosen = np.arange(len(rows)), rows["chosen"].to_numpy()
        loss.hlines(places, rows["log_loss_lower"], rows["log_loss_upper"], ORANGE, lw=1)
        acceptance.axvspan(*band, color="0.92", label="the acceptance that section 3.7 aims for")
        for ax, name in ((loss, "log_loss"), (acceptance, "acceptance"), (splits, "splits")):
            ax.plot(rows[name], places, "o", color=ORANGE, ms=4)
            ax.plot(rows[name][chosen], places[chosen], "ko", ms=9, mfc="none", label="chosen")
            for start in np.flatnonzero(rows["stage"].diff() > 0):
                ax.axhline(start - 0.5, color="0.7", lw=0.6)
            ax.xaxis.set_major_locator(MaxNLocator(5))
        loss.set_yticks(places, names)
        loss.set(xlabel="validation log loss", ylabel="stage", ylim=(len(rows) - 0.5, -0.5))
        acceptance.set_xlabel("share of proposals accepted")
        splits.set_xlabel("mean splits")
    legend_below(parts[-1][1])
    return figure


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
                name, colour = key[1].split()[1], _TREATMENTS[key[1].split()[1]]
                alarms, hits, _ = roc_curve(own["y"], own["p"])
                precision, recall, _ = precision_recall_curve(own["y"], own["p"])
                labels = [f"{name} {areas.loc[key, area]:.3f}" for area in ("roc_auc", "pr_auc")]
                roc.plot(alarms, hits, color=colour, lw=1, label=labels[0])
                pr.step(recall, precision, where="post", color=colour, lw=1, label=labels[1])
            roc.plot([0, 1], [0, 1], ":", color=GREY)
            pr.axhline(rows["y"].mean(), ls=":", color=GREY)
            roc.set(title=f"{_named(variant)}:\nROC", xlabel="false positive rate", ylabel="recall")
            pr.set(
                title=f"{_named(variant)}:\nprecision-recall", xlabel="recall", ylabel="precision"
            )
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
                test, colour = results.loc[key], _TREATMENTS[key[1].split()[1]]
                label = f"{key[1].split()[1]}: HL {test['hl']:.1f}, p = {test['p']:.2g}"
                ax.plot(own["predicted"], own["rate"], "o-", color=colour, ms=3, lw=1, label=label)
                ax.vlines(own["predicted"], own["lower"], own["upper"], color=colour, alpha=0.35)
            ax.plot([0, 1], [0, 1], ":", color=GREY)
            root = (lambda x: abs(x) ** 0.5, lambda x: x**2)
            ax.set_xscale("function", functions=root)
            ax.set_yscale("function", functions=root)
            ticks = [0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1]
            ax.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks)
            ax.set(title=_named(variant), xlabel="predicted probability")
            ax.legend(loc="upper left")
        axes[0].set_ylabel("observed event rate")
    return figure


@styled()
def plot_importance(importance: pd.DataFrame, indicators: pd.DataFrame) -> Figure:
    """For each data set of `indicators`: the columns and the gaps whose splits gain most."""
    figure, parts = blocks(importance[importance["data"].isin(indicators["data"])], (1, 4), 3.5)
    for rows, (axes,) in parts:
        by_value, by_gap = (
            rows.pivot(index="column", columns="method", values=name)
            for name in ("gain_share", "missingness_gain_share")
        )
        gappy = indicators.loc[indicators["data"] == rows["data"].iloc[0], "column"]
        panels = {
            "Cont": ("Cont", by_value + by_gap),
            "ContCat": ("ContCat", by_value + by_gap),
            "Ext: values": ("Ext", by_value),
            "Ext: gaps": ("Ext", by_gap.loc[gappy]),
        }
        for ax, (title, (treatment, shares)) in zip(axes, panels.items(), strict=True):
            _ranked_bars(ax, shares[[f"{variant} {treatment}" for variant in _VARIANTS]])
            ax.set_title(title)
    legend_below(parts[-1][1])
    return figure


def _ranked_bars(ax: Axes, shares: pd.DataFrame) -> None:
    top = shares.loc[shares.mean(axis=1).nlargest(_RANKED).index]
    places = np.arange(len(top))
    for offset, variant, (_, widths) in zip((-0.2, 0.2), _VARIANTS, top.items(), strict=True):
        ax.barh(places + offset, widths, 0.4, color=variant_colour(variant), label=_named(variant))
    ax.set_yticks(places, map(plain, top.index))
    ax.set(xlabel="share of the gain", ylim=(_RANKED - 0.4, -0.6))


@styled()
def plot_traces(traces: pd.DataFrame, sizes: pd.DataFrame) -> Figure:
    """One row of panels for each method of `traces`. The sizes are pooled over all fits."""
    n_methods = traces["method"].nunique()
    figure, parts = blocks(traces, (n_methods, 3), 2.2 * n_methods + 0.3)
    for rows, axes in parts:
        for (method, own), panels in zip(rows.groupby("method", sort=False), axes, strict=True):
            colour = variant_colour(str(method))
            _trace(panels[0], own, "log_likelihood", colour)
            _trace(panels[1], own, "n_splits", colour)
            pooled = sizes[(sizes["data"] == own["data"].iloc[0]) & (sizes["method"] == method)]
            _size_density(panels[2], pooled, colour)
            panels[0].set_ylabel("log likelihood")
            panels[1].set_ylabel("splits")
            panels[0].set_title(_named(method), loc="left")
    return figure


def _trace(ax: Axes, traces: pd.DataFrame, name: str, colour: str) -> None:
    alpha = 1 if traces["chain"].nunique() == 1 else 0.6
    for _, chain in traces.groupby("chain"):
        ax.plot(chain["proposal"], chain[name], color=colour, lw=0.7, alpha=alpha)
    ax.axvspan(0, traces.loc[traces["phase"] == "burn-in", "proposal"].max(), color="0.92")
    ax.set_xlabel("proposals (burn-in shaded)")
    if (gamma := traces["gamma"].iloc[0]) < 0:
        ax.axvline(traces["gamma_from"].iloc[0], color="0.2", ls=":", lw=1)
        if name == "n_splits":
            note = f"dotted: the size prior's gamma goes from 0 to {gamma:g}"
            ax.set_title(note.replace("-", "\N{MINUS SIGN}"), fontsize=8)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _size_density(ax: Axes, sizes: pd.DataFrame, colour: str) -> None:
    edges = np.arange(sizes["n_splits"].min() - 0.5, sizes["n_splits"].max() + 1)
    # A few huge trees early in burn-in would otherwise squeeze all the others into a corner.
    largest = np.quantile(sizes["n_splits"], 0.998, weights=sizes["trees"], method="inverted_cdf")
    styles = {"sampling": (colour, "stepfilled"), "burn-in": (GREY, "step")}
    for phase, (shade, kind) in styles.items():
        own = sizes[sizes["phase"] == phase]
        options = {"color": shade, "histtype": kind, "label": phase, "density": True}
        ax.hist(own["n_splits"], list(edges), weights=own["trees"], **options)  # type: ignore[arg-type]
    ax.set(xlabel="splits", ylabel="share of trees", xlim=(edges[0], largest + 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.legend(handlelength=1)


@styled()
def plot_densities(draws: pd.DataFrame) -> Figure:
    """Cases are judged by the first method, and evenly spaced in its predicted probability."""
    figure, parts = blocks(draws, (2, _CASES), 3.9, sharex=True)
    for rows, axes in parts:
        first = rows[rows["method"] == rows["method"].iloc[0]]
        first = first.assign(p=first["draws"].map(np.mean)).sort_values("p", kind="stable")
        right = (first["p"] > 0.5) == first["y"]
        sides = {"right": (first[right], axes[:, :2]), "wrong": (first[~right], axes[:, 2:])}
        for verdict, (cases, panels) in sides.items():
            picks = np.linspace(0, len(cases) - 1, min(len(cases), _CASES)).round().astype(int)
            for ax in panels.flat[len(picks) :]:
                ax.set_axis_off()
            for ax, case in zip(panels.flat, cases.iloc[picks].itertuples(), strict=False):
                for drawn in rows[rows["row"] == case.row].itertuples():
                    style = {"color": variant_colour(drawn.method), "label": _named(drawn.method)}
                    ax.hist(
                        drawn.draws, 40, (0, 1), True, histtype="stepfilled", alpha=0.6, **style
                    )
                outcome = "crisis" if case.y else "no crisis"
                ax.set(title=f"{verdict}: row {case.row}, {outcome}", xlim=(0, 1))
        for ax in axes[-1]:
            ax.set_xlabel("probability of a crisis")
        for ax in axes[:, 0]:
            ax.set_ylabel("density")
        legend_below(axes)
    return figure
