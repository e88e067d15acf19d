"""Checks of an imputation: patterns of gaps, chains, imputed values, residuals, sensitivity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from gapwood.missing.diagnosis import missing_patterns, normality_tests
from gapwood.missing.mice import MICE
from gapwood.missing.sensitivity import NEUTRAL, tipping_points
from gapwood.plots.style import BLUE, GREY, ORANGE, RED, WIDTH, plain, styled
from gapwood.settings import check_count
from gapwood.table.columns import Column
from gapwood.table.frames import as_frame
from gapwood.table.names import ColumnNames
from gapwood.table.schema import Schema

_MOST_PANELS, _MOST_LEVELS, _MOST_POINTS = 12, 12, 500

_SETTING_LABELS = {
    "delta": "shift of the missing values",
    "selection": "selection slope",
    "variance_inflation": "variance inflation",
    "prior_strength": "prior strength",
}


@styled()
def plot_patterns(X: Any, max_patterns: int = 15, max_columns: int = 30) -> Figure:
    """Plot the commonest patterns of missing cells, with their counts.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, columns)
        The table.
    max_patterns : int, default=15
        The most patterns to show.
    max_columns : int, default=30
        The most columns to show: those with the most gaps.

    Returns
    -------
    matplotlib.figure.Figure
        The figure. Show it in a notebook, or call its `savefig`.

    Examples
    --------
    >>> import pandas as pd
    >>> from gapwood import plot_patterns
    >>> plot_patterns(pd.DataFrame({"a": [1, None, 3], "b": [1, 2, 3]})).get_suptitle()
    'Patterns of gaps (orange): 2 of 2'
    """
    frame = as_frame(X)
    shares = frame.isna().to_numpy().mean(axis=0)
    incomplete = np.count_nonzero(shares)
    width = min(check_count("max_columns", max_columns, 1), int(incomplete) or len(shares))
    shown = np.argsort(-shares, kind="stable")[:width]
    patterns = missing_patterns(frame.iloc[:, shown])
    top = patterns.head(check_count("max_patterns", max_patterns, 1))

    figure = Figure(figsize=(WIDTH, 1.9 + 0.24 * len(top)))
    grid, bars = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
    colours = ListedColormap(["#E4E4E4", ORANGE])
    grid.pcolormesh(top.to_numpy(), cmap=colours, vmin=0, vmax=1, edgecolor="white")
    labels = [f"{plain(frame.columns[j])[:30]} ({round(shares[j] * len(frame)):,})" for j in shown]
    grid.set_xticks(np.arange(width) + 0.5, labels, rotation=40, ha="right", rotation_mode="anchor")
    grid.set(yticks=[], ylim=(len(top), 0), xlabel="column (cells missing)")
    grid.spines[:].set_visible(False)
    drawn = bars.barh(np.arange(len(top)) + 0.5, top.index, color=GREY)
    bars.bar_label(drawn, [f"{count:,}" for count in top.index], padding=3)
    bars.set(xlim=(0, 1.3 * top.index[0]), xticks=[], xlabel="rows")
    bars.spines["bottom"].set_visible(False)
    title = f"Patterns of gaps (orange): {len(top)} of {len(patterns):,}"
    if incomplete > width:
        title += f", over {width} of the {incomplete:,} columns with gaps"
    figure.suptitle(title if incomplete else "No cell is missing")
    return figure


@styled()
def plot_traces(imputer: MICE, columns: Any = None) -> Figure:
    """Plot each chain's mean and sd of the imputed values, by sweep.

    Parameters
    ----------
    imputer : MICE
        A fitted imputer.
    columns : list or None, default=None
        Imputed columns. By default, the six with the worst R-hat.

    Returns
    -------
    matplotlib.figure.Figure
        The figure. Show it in a notebook, or call its `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import MICE, plot_traces
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> X = pd.DataFrame({"x": z + noise, "z": z})
    >>> X.loc[:19, "x"] = np.nan
    >>> len(plot_traces(MICE(random_state=0).fit(X)).axes)
    2
    """
    rhats = imputer.convergence().set_index(["column", "statistic"])["rhat"]
    names = list(imputer.traces_)
    rhat = rhats.to_numpy().reshape(-1, 2)
    worst = np.argsort(-rhat.max(axis=1, initial=0), kind="stable")[:6]
    places = _chosen(names, columns, sorted(worst))
    figure, panels = _panels(2 * len(places), across=min(4, 2 * len(places)))
    for slot, place in enumerate(places):
        for s, statistic in enumerate(("mean", "sd")):
            axes, trace = panels[2 * slot + s], imputer.traces_[names[place]][:, :, s]
            axes.plot(np.arange(1, trace.shape[1] + 1), trace.T, linewidth=0.9)
            note = "" if np.isnan(rhat[place, s]) else f", R-hat {rhat[place, s]:.2f}"
            axes.set(title=f"{_short(names[place])}: {statistic}{note}", xlabel="sweep")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.suptitle("The imputed values of each chain: the lines should mingle, without a trend")
    return figure


@styled()
def plot_imputations(X: Any, completed: Sequence[Any], columns: Any = None) -> Figure:
    """Plot the distribution of the observed values against that of each imputation.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, columns)
        The table with its gaps.
    completed : list of DataFrame or ndarray
        Its imputations, as from `MICE.fit_draw`.
    columns : list or None, default=None
        Imputed columns. By default, the twelve with the most gaps.

    Returns
    -------
    matplotlib.figure.Figure
        The figure. Show it in a notebook, or call its `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import MICE, plot_imputations
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> X = pd.DataFrame({"x": z + noise, "z": z})
    >>> X.loc[:19, "x"] = np.nan
    >>> plot_imputations(X, MICE(random_state=0).fit_draw(X)).axes[0].get_title()
    'x (20 missing)'
    """
    frame = as_frame(X)
    schema = Schema.learn(frame)
    counts = frame.isna().to_numpy().sum(axis=0)
    incomplete = [j for j in range(len(counts)) if 0 < counts[j] < len(frame)]
    most = sorted(np.argsort(-counts[incomplete], kind="stable")[:_MOST_PANELS])
    places = [incomplete[i] for i in _chosen([schema.names[j] for j in incomplete], columns, most)]
    tables = [as_frame(table) for table in completed]
    figure, panels = _panels(len(places))
    for axes, j in zip(panels, places, strict=True):
        column = schema.columns[j]
        cells = column.encode(frame.iloc[:, j])
        gaps = np.isnan(cells)
        imputed = [column.encode(t.iloc[:, schema.positions(t)[j]])[gaps] for t in tables]
        few = column.kind == "category" or len(np.unique(np.append(cells[~gaps], imputed))) <= 8
        (_shares if few else _distributions)(axes, column, cells[~gaps], imputed)
        axes.set_title(f"{_short(column.name)} ({counts[j]:,} missing)")
    handles = [Line2D([], [], color=BLUE), Line2D([], [], color=ORANGE)]
    figure.legend(handles, ["observed", "each imputation"], loc="outside lower center", ncols=2)
    figure.suptitle(
        "Observed and imputed values: they may differ unless gaps fall wholly at random"
    )
    return figure


@styled()
def plot_residuals(residuals: pd.DataFrame) -> Figure:
    """Draw normal Q-Q plots of residuals, with Shapiro and Wilk's test.

    Parameters
    ----------
    residuals : DataFrame
        From `MICE.residuals`. The first twelve columns are drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The figure. Show it in a notebook, or call its `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import MICE, plot_residuals
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> X = pd.DataFrame({"x": z + noise, "z": z})
    >>> X.loc[:19, "x"] = np.nan
    >>> len(plot_residuals(MICE(random_state=0).fit(X).residuals(X)).axes)
    1
    """
    residuals = residuals.iloc[:, _chosen(list(residuals), None, range(residuals.shape[1]))]
    tests = normality_tests(residuals)
    figure, panels = _panels(residuals.shape[1])
    for axes, (name, cells), p in zip(panels, residuals.items(), tests["p_value"], strict=True):
        values = np.sort(cells.dropna().to_numpy())
        expected = ndtri((np.arange(len(values)) + 0.5) / len(values))
        # Evenly spaced normal quantiles keep every point of the tails.
        kept = np.unique(
            expected.searchsorted(np.linspace(expected[0], expected[-1], _MOST_POINTS))
        )
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        axes.plot(expected[kept], values[kept] / (values.std() or 1), ".", markersize=3)
        test = "" if np.isnan(p) else ": p < 0.001" if p < 0.001 else f": p = {p:.3f}"
        axes.set(title=_short(name) + test, xlabel="normal quantile", ylabel="residual / sd")
    figure.suptitle("Residuals against the normal, with Shapiro-Wilk's test")
    return figure


def _chosen(names: list[Any], columns: Any, default: Sequence[int]) -> list[int]:
    if columns is not None:
        return ColumnNames(names, "a column with imputed cells").positions("columns", columns)
    if not len(default):
        raise ValueError("There is nothing to plot: no such column was imputed.")
    return list(default)[:_MOST_PANELS]


def _panels(count: int, across: int = 3) -> tuple[Figure, list[Axes]]:
    across = 2 if count == 4 and across == 3 else min(across, count)
    down = -(-count // across)
    figure = Figure(figsize=(WIDTH if across > 1 else 0.7 * WIDTH, 0.7 + 2.2 * down))
    return figure, [figure.add_subplot(down, across, i + 1) for i in range(count)]


def _short(name: Any) -> str:
    return plain(name if len(str(name)) <= 24 else f"{str(name)[:23]}…")


def _shares(axes: Axes, column: Column, observed: np.ndarray, imputed: list[np.ndarray]) -> None:
    values, counts = np.unique(np.append(observed, imputed), return_counts=True)
    values = np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
    spots = np.arange(len(values))
    axes.bar(spots, [np.mean(observed == value) for value in values], color=BLUE)
    for drawn in imputed:
        shares = [np.mean(drawn == value) for value in values]
        axes.plot(spots, shares, "o", color=ORANGE, markersize=4, alpha=0.8)
    names = [column.levels[int(v)] if column.levels else column.describe(v) for v in values]
    axes.set_xticks(spots, map(_short, names), rotation=30, ha="right", rotation_mode="anchor")
    axes.set_ylabel("share")


def _distributions(
    axes: Axes, column: Column, observed: np.ndarray, imputed: list[np.ndarray]
) -> None:
    shares = np.linspace(0.005, 0.995, 199)
    for values in (*imputed, observed):
        quantiles = np.quantile(values, shares, method="inverted_cdf")
        if column.kind == "date":
            quantiles = quantiles.astype(np.int64).astype("datetime64[s]")
            axes.tick_params("x", labelrotation=30)
        colour, width = (BLUE, 1.8) if values is observed else (ORANGE, 0.8)
        axes.plot(quantiles, shares, color=colour, linewidth=width, drawstyle="steps-post")
    axes.set(ylabel="share at or below", xlabel="seconds" if column.kind == "duration" else "")


@styled()
def plot_tipping_point(sweep: pd.DataFrame, term: Any = None, null: float = 0.0) -> Figure:
    """Plot a pooled estimate and its interval against each setting of a sensitivity sweep.

    Parameters
    ----------
    sweep : DataFrame
        From `sensitivity_sweep`.
    term : term name or None, default=None
        The term to show. It may be left out if there is only one.
    null : float, default=0.0
        The value that an interval includes or excludes.

    Returns
    -------
    matplotlib.figure.Figure
        The figure. Show it in a notebook, or call its `savefig`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from gapwood import MICE, plot_tipping_point, sensitivity_sweep
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> X = pd.DataFrame({"x": z + noise, "z": z})
    >>> X.loc[:19, "x"] = np.nan
    >>> def mean(table):
    ...     return table["x"].mean(), table["x"].sem() ** 2
    >>> imputer = MICE(n_imputations=5, n_sweeps=2, random_state=0)
    >>> sweep = sensitivity_sweep(X, mean, "x", delta=[-5, 5], imputer=imputer)
    >>> plot_tipping_point(sweep).axes[0].get_xlabel()
    'shift of the missing values'
    """
    terms = list(dict.fromkeys(sweep["term"]))
    if term is None and len(terms) == 1:
        term = terms[0]
    if term not in terms:
        raise ValueError(f"term must be one of {terms}, not {term!r}.")
    sweep = sweep[[name == term for name in sweep["term"]]]
    points = tipping_points(sweep, null)
    figure = Figure(figsize=(WIDTH if len(points) > 1 else 0.7 * WIDTH, 3.2))
    panels = figure.subplots(1, len(points), sharey=True, squeeze=False)[0]
    for axes, point in zip(panels, points.itertuples(), strict=True):
        part = sweep[sweep["setting"] == point.setting].sort_values("value")
        axes.fill_between(part["value"], part["lower"], part["upper"], color=BLUE, alpha=0.2, lw=0)
        axes.plot(part["value"], part["estimate"], ".-", color=BLUE)
        neutral = part[part["value"] == NEUTRAL[point.setting]]
        axes.plot(neutral["value"], neutral["estimate"], "o", color="black")
        axes.axhline(null, color=GREY, linewidth=0.8)
        tips = [tip for tip in (point.tips_below, point.tips_above) if not np.isnan(tip)]
        for tip in tips:
            axes.axvline(tip, color=RED, linestyle="--")
        where = " and ".join(f"{tip:.3g}" for tip in tips)
        axes.set(
            title=f"tips at {where}" if tips else "does not tip",
            xlabel=_SETTING_LABELS[point.setting],
        )
        if point.setting == "prior_strength":
            axes.set_xscale("log")
    panels[0].set_ylabel(f"pooled estimate of {plain(term)}")
    figure.suptitle("Sensitivity of the estimate; the black dot is the ordinary analysis")
    return figure
