"""Charts as positions in percent, which charts.html.jinja draws.

Their labels stay real text, so they wrap on a narrow screen and may be in any script.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

Format = Callable[[float], str]
Tick = tuple[float, str]


class Scale(NamedTuple):
    low: float
    high: float
    ticks: list[Tick]

    @classmethod
    def over(cls, values: Iterable[float], text: Format, steps: int = 4) -> "Scale":
        """Round ends and about `steps` round steps, around all the finite values."""
        finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        rough = max(high - low, 1e-9 * abs(high)) / steps if high > low else abs(high) / steps or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * size for size in (1, 2, 2.5, 5, 10) if power * size >= rough * 0.999)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        last = max(last, first + 1)
        ticks = [
            (round(100 * (k - first) / (last - first), 2), text(k * step))
            for k in range(first, last + 1)
        ]
        return cls(first * step, last * step, ticks)

    def at(self, value: float) -> float:
        """Beyond an end, a value stays at it."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def span(self, *ends: float) -> tuple[float, float] | None:
        """The left edge and the width of what lies between two values."""
        if any(map(math.isnan, ends)):
            return None
        left, right = sorted(map(self.at, ends))
        return left, round(right - left, 2)


class Bar(NamedTuple):
    label: str | list[tuple[str, str]]  # a rule's lines, each with its leading word
    value: float
    text: str
    lower: float = math.nan
    upper: float = math.nan
    tone: str = "main"
    note: str = ""


class Series(NamedTuple):
    name: str
    x: Any
    y: Any
    tone: str = "main"
    dots: bool = False
    dashed: bool = False
    lower: Any = None
    upper: Any = None


def bar_chart(
    bars: Sequence[Bar], *, around: float = 0.0, reach: Iterable[float] = (), floor: float = -np.inf
) -> dict[str, Any]:
    """Bars that grow from `around`, with whiskers. The axis spans `reach`, and stops at `floor`."""
    ends = [around, *reach, *(v for bar in bars for v in (bar.value, bar.lower, bar.upper))]
    finite = np.maximum([end for end in ends if math.isfinite(end)], floor)
    scale = Scale(finite.min(), finite.max() if np.ptp(finite) else finite.min() + 1, [])
    span = scale.span
    rows = [
        bar._asdict() | {"bar": span(around, bar.value), "whisker": span(bar.lower, bar.upper)}
        for bar in bars
    ]
    return {"kind": "bars", "rows": rows, "origin": scale.at(around)}


def interval_chart(
    bars: Sequence[Bar], band: tuple[float, float], mark: float = 0.0
) -> dict[str, Any]:
    """Dots and whiskers over a shaded `band`, which may be open, and a dashed line at `mark`.

    All values get the same decimals, in place of the bars' own text.
    """
    ends = [0, mark, *band, *(v for bar in bars for v in (bar.value, bar.lower, bar.upper))]
    finite = [end for end in ends if math.isfinite(end)]
    room = 0.1 * np.ptp(finite) or 1
    scale = Scale(min(finite) - room, max(finite) + room, [])
    text = f"{{:+z,.{max(0, 1 - math.floor(math.log10(room)))}f}}".format
    chart = bar_chart(bars, reach=scale[:2])
    for row in chart["rows"]:
        row |= {"bar": None, "dot": scale.at(row["value"]), "text": text(row["value"])}
        row["range"] = f"{text(row['lower'])} to {text(row['upper'])}" if row["whisker"] else ""
    return chart | {"band": scale.span(*band), "mark": scale.at(mark)}


def stack_chart(labels: Sequence[str], shares: Any, names: Sequence[str]) -> dict[str, Any]:
    """One divided bar for each label. `shares` is (labels, names)."""
    widths = (100 * np.asarray(shares)).round(2).tolist()
    return {"kind": "stacks", "rows": list(zip(labels, widths, strict=True)), "names": names}


def line_chart(
    series: Sequence[Series], x: Scale, y: Scale, x_label: str = "", y_label: str = ""
) -> dict[str, Any]:
    def down(value: float) -> float:
        return round(100 - y.at(value), 2)

    lines = []
    for one in series:
        points = [(x.at(a), down(b)) for a, b in _above(one.x, one.y, y.low)]
        bounds = [] if one.lower is None else zip(one.x, one.lower, one.upper, strict=True)
        whiskers = [(x.at(a), down(b), down(c)) for a, b, c in bounds if not math.isnan(b + c)]
        lines.append(one._asdict() | {"points": points, "whiskers": whiskers})
    return {
        "kind": "lines",
        "series": lines,
        "x": x,
        "y": y,
        "x_label": x_label,
        "y_label": y_label,
    }


def _above(x: Any, y: Any, low: float) -> list[tuple[float, float]]:
    """A line's points, up to where it first leaves through the bottom of the chart."""
    points: list[tuple[float, float]] = []
    for a, b in zip(x, y, strict=True):
        if b < low - 1e-9 * abs(low) and points and points[-1][1] >= low:
            last_a, last_b = points[-1]
            return [*points, (last_a + (a - last_a) * (last_b - low) / (last_b - b), low)]
        points.append((a, b))
    return points
