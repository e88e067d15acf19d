"""The values that a column of numbers can take, and how imputed values are brought to them."""

from dataclasses import dataclass

import numpy as np

from gapwood.compiled import kernel


@dataclass(frozen=True, slots=True)
class Support:
    """A range, and within it a grid or a short list."""

    low: float = -np.inf
    high: float = np.inf
    step: float = 0.0
    listed: tuple[float, ...] = ()
    reaches: tuple[float, float] = (0.0, 0.0)  # see `share_excess`; 0 at a true limit

    @property
    def discrete(self) -> bool:
        return self.step > 0 or len(self.listed) > 0

    def conform(self, values: np.ndarray, uniforms: np.ndarray | float = 0.5) -> np.ndarray:
        """The nearest possible values; with random `uniforms`, rounded so as to keep the mean."""
        values = np.minimum(np.maximum(values, self.low), self.high)
        if self.listed:
            listed = np.array(self.listed)
            place = np.interp(values, listed, np.arange(len(listed)))
            return listed[np.minimum((place + uniforms).astype(np.intp), len(listed) - 1)]
        if self.step >= 1:
            values = np.floor(values / self.step + uniforms) * self.step
        elif self.step > 0:
            per_unit = round(1 / self.step)  # 3 / 10 is 0.3, and 3 * 0.1 is not
            values = np.floor(values * per_unit + uniforms) / per_unit
        else:
            return values
        return np.minimum(np.maximum(values, self.low), self.high)

    def opened(self) -> "Support":
        """Without the ends of the range that are no true limits. Positive values stay so."""
        below, above = (reach > 0 for reach in self.reaches)
        low, high = self.low, np.inf if above else self.high
        if below and low > 0:
            low = float(np.ceil(low / 100 / self.step) * self.step) if self.step else low / 100
        elif below and low < 0:
            low = -np.inf
        return Support(low, high, self.step, self.listed)

    def bounded(self, low: float, high: float) -> "Support":
        """With each finite bound, moved inwards to the grid, in place of that end of the range."""
        grid = Support(step=self.step)
        ends = grid.conform(np.array([low, high]), np.array([1 - 1e-9, 1e-9])).tolist()
        listed = tuple(value for value in self.listed if low <= value <= high)
        low = ends[0] if low > -np.inf else min(self.low, ends[1])
        high = ends[1] if high < np.inf else max(self.high, ends[0])
        return Support(low, high, self.step, listed, self.reaches)

    def share_excess(self, values: np.ndarray) -> None:
        """Move the values nearest to an end of the range towards it, by what others overshoot it.

        In a thin tail the observed extreme is no true limit, and gaps that follow the outcome often
        lie past it. Clipping alone would shift the mean and steepen slopes; this keeps both.
        """
        _share_excess(values, self.low, self.high, *self.reaches)


@kernel
def _share_excess(
    values: np.ndarray, low: float, high: float, low_reach: float, high_reach: float
) -> None:
    for end, reach, sign in ((low, low_reach, -1.0), (high, high_reach, 1.0)):
        excess = 0.0
        for value in values:
            excess += min(max(sign * (value - end), 0.0), reach)
        if excess == 0:
            continue
        # Bisect for the distance within which values must move to the end to use up the excess.
        rooms, count = np.empty(len(values)), 0
        for value in values:
            if 0 < sign * (end - value) < reach:
                rooms[count] = sign * (end - value)
                count += 1
        near, far = 0.0, reach
        for _ in range(12):
            middle, used = (near + far) / 2, 0.0
            for i in range(count):
                used += rooms[i] * (rooms[i] < middle)
            near, far = (middle, far) if used <= excess else (near, middle)
        for i in range(len(values)):
            if sign * (end - values[i]) < near:
                values[i] = end
