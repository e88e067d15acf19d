"""Exact sums, differences, products and ratios among columns, up to rounding.

Forward selection, on the values and on their logs, proposes the columns and their coefficients.
The expression that these suggest counts only if it gives the observed cells.
"""

from collections.abc import Iterator

import numpy as np

from gapwood.missing.expressions import quoted
from gapwood.missing.profile import Profile
from gapwood.missing.rules import Cells, Names

_LEAST_ROWS, _MOST_ROWS, _MOST_SOURCES, _FEW_COLUMNS = 20, 1000, 12, 50
_LEAST_GAIN, _MOST_LEFT = 0.05, 0.02  # shares of variance: of a further source; at the end
_TYPOS = 0.01


def find_relations(
    table: np.ndarray,
    names: Names,
    profiles: list[Profile],
    usable: list[int],
    known: dict[int, str],
    protected: set[int],
) -> dict[int, str]:
    """Further expressions for derived columns, among `usable` ones; none for a `protected` one."""
    gappy = np.isnan(table[usable]).any(axis=1)
    if len(usable) < 2 or not gappy.any() or table.shape[1] < _LEAST_ROWS:
        return {}
    values = table[usable, :: -(-table.shape[1] // _MOST_ROWS)]
    steps = np.array([[profiles[j].support.step % 1] for j in usable])
    logs = np.log(np.where(np.abs(values) > 10 * steps, np.abs(values), np.nan))
    finder, seen = _Finder(table, names, profiles, dict(known), protected), set()
    for is_product, matrix in enumerate((values, logs)):
        for places, coefficients in _dependencies(matrix, gappy):
            members = [usable[place] for place in places]
            if (key := (is_product, *sorted(members))) not in seen:
                seen.add(key)
                finder.consider(members, coefficients, bool(is_product), usable)
    return {j: text for j, text in finder.found.items() if j not in known}


def discrepancies(
    text: str, j: int, table: np.ndarray, names: Names
) -> tuple[np.ndarray, np.ndarray]:
    """In the complete rows, column `j` less `text`, and whether rounding cannot explain that."""
    sources = names.columns(text)
    cells = Cells(names, table, np.flatnonzero(~np.isnan(table[[j, *sources]]).any(axis=0)))
    values = names.encoded(j, cells.evaluate(text))
    slack = np.zeros(len(cells.rows)) if j in names.levels else _rounding(cells[j])
    with np.errstate(all="ignore"):
        for source in (source for source in sources if source not in names.levels):
            moves = []
            for sign in (-1, 1):
                cells.changed = {}
                cells.changed = {source: cells[source] + sign * _rounding(cells[source])}
                moves.append(np.abs(names.encoded(j, cells.evaluate(text)) - values))
            slack = slack + np.fmax(np.fmax(*moves), 0)
        errors = table[j, cells.rows] - values
    return errors, ~(np.abs(errors) <= 1.05 * slack)


def _rounding(values: np.ndarray) -> np.ndarray:
    """Half of the last decimal place, and what single precision loses."""
    for decimals in range(9):
        if (np.abs(values - values.round(decimals)) <= 1e-7 * 0.1**decimals).all():
            return 0.5 * 0.1**decimals + 1e-7 * np.abs(values)
    return 1e-6 * np.abs(values)


def _dependencies(matrix: np.ndarray, gappy: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    """Lines of (columns, rows), and coefficients that combine them into nearly a constant."""
    known = ~np.isnan(matrix)
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    filled = np.where(known, matrix - np.nansum(matrix, axis=1, keepdims=True) / counts, 0.0)
    spans = np.abs(filled).max(axis=1, keepdims=True)
    varies = spans[:, 0] > 1e-12 * np.abs(np.where(known, matrix, 0.0)).max(axis=1)
    spans[~varies] = np.inf
    filled /= spans
    targets, whole = varies & (gappy | (len(matrix) <= _FEW_COLUMNS)), known[varies].all(axis=0)
    if varies.sum() > 1 and whole.sum() >= 2 * varies.sum() + _LEAST_ROWS:
        # Complete rows rule out most columns at once.
        cross = np.cov(filled[varies][:, whole])
        inflation = np.linalg.inv(cross + 1e-12 * np.eye(len(cross))).diagonal() * cross.diagonal()
        targets[varies] &= (inflation > 0.5 / _MOST_LEFT) | (cross.diagonal() < 1e-12)
    squares = filled * filled
    for target in np.flatnonzero(targets).tolist():
        if found := _forward(filled, squares, known, target):
            yield found[0], found[1] / spans[found[0], 0]


def _forward(
    filled: np.ndarray, squares: np.ndarray, known: np.ndarray, target: int
) -> tuple[list[int], np.ndarray] | None:
    """Each fit uses the rows in which all the chosen columns are observed."""
    members, rows, best = [target], known[target], None
    while (n := np.count_nonzero(rows)) >= max(_LEAST_ROWS, 3 * len(members)):
        block = np.vstack([rows, filled[members[1:]] * rows, filled[target] * rows])
        basis, upper = np.linalg.qr(block.T)
        if np.abs(upper.diagonal()[:-1]).min() < 1e-9:
            break
        left, total = upper[-1, -1] ** 2, upper[1:, -1] @ upper[1:, -1]
        if left < _MOST_LEFT * total:
            slopes = np.linalg.solve(upper[:-1, :-1], upper[:-1, -1])[1:]
            sizes = slopes**2 * (upper[1:, 1:-1] ** 2).sum(axis=0)
            kept = np.append(True, sizes > 4 * left + 1e-12 * total)
            best = np.array(members)[kept].tolist(), np.append(-1.0, slopes)[kept]
        if left <= 1e-14 * total or len(members) > _MOST_SOURCES:
            break
        products, sums = filled @ basis, squares @ rows
        spreads = sums - (products[:, :-1] ** 2).sum(axis=1)
        gains = products[:, -1] ** 2 / np.where(spreads > 1e-9 * sums, spreads, np.inf)
        gains[members] = 0.0
        if gains.max() < min(max(_LEAST_GAIN, 2 * np.log(len(filled)) / n), 0.3):
            break
        members.append(int(gains.argmax()))
        rows = rows & known[members[-1]]
    return best


class _Finder:
    def __init__(
        self,
        table: np.ndarray,
        names: Names,
        profiles: list[Profile],
        found: dict[int, str],
        protected: set[int],
    ) -> None:
        self._table, self._names, self._profiles = table, names, profiles
        self.found, self._protected = found, protected
        self._quoted = {j: quoted(name) for name, j in names.places.items()}

    def consider(
        self, members: list[int], coefficients: np.ndarray, is_product: bool, usable: list[int]
    ) -> None:
        """Any member could be called the derived one. It tends to be missing when another is."""
        gaps, signs = np.isnan(self._table[members]), np.sign(coefficients)

        def preference(place: int) -> tuple[bool, bool, int]:
            is_total = not is_product and (signs == signs[place]).sum() == 1
            return (gaps[place] == gaps.any(axis=0)).all(), is_total, members[place]

        for place in sorted(range(len(members)), key=preference, reverse=True):
            j, ratios = members[place], -coefficients / coefficients[place]
            sources = {k: ratio for k, ratio in sorted(zip(members, ratios, strict=True)) if k != j}
            if j in self._protected or j in self.found:
                continue
            text = self._product(j, sources, usable) if is_product else self._sum(sources)
            if not text or j in self._ancestors(set(self._names.columns(text))):
                continue
            for trial in self._with_constants(j, text, is_product):
                if self._holds(j, trial):
                    self.found[j] = trial
                    return

    def _ancestors(self, columns: set[int]) -> set[int]:
        above = {k for j in columns & self.found.keys() for k in self._names.columns(self.found[j])}
        return columns | self._ancestors(above) if above else columns

    def _sum(self, sources: dict[int, float]) -> str:
        sizes = np.abs(list(sources.values()))
        if len(sources) < 2 or sizes.max() > 1.2 * sizes.min():
            return ""
        ordered = sorted(sources, key=lambda j: sources[j] < 0)
        text = " ".join(f"{'+' if sources[j] > 0 else '-'} {self._quoted[j]}" for j in ordered)
        return text.removeprefix("+ ")

    def _product(self, j: int, sources: dict[int, float], usable: list[int]) -> str:
        powers = {k: round(power) for k, power in sources.items()}
        if any(abs(sources[k] - p) > 0.15 or not 0 < abs(p) <= 3 for k, p in powers.items()):
            return ""
        # Logs cannot show a factor of 0 or 1.
        cells = self._table[j]
        for k in (k for k in usable if k != j and self._profiles[k].support.listed == (0, 1)):
            is_off = self._table[k] == 0
            if (cells[is_off] == 0).any() and not (np.abs(cells[is_off]) > 0).any():
                powers[k] = 1
                break
        if list(powers.values()) in ([], [1]):
            return ""
        parts = [
            f"{'*' if p > 0 else '/'} {self._quoted[k]}" + f" ** {abs(p)}" * (abs(p) > 1)
            for k, p in sorted(powers.items(), key=lambda pair: pair[1] < 0)
        ]
        return " ".join(["1", *parts]).removeprefix("1 * ")

    def _with_constants(self, j: int, text: str, is_product: bool) -> Iterator[str]:
        """`text`, then with a unit or an offset, in ever more digits."""
        yield text
        cells = Cells(self._names, self._table, np.arange(self._table.shape[1]))
        both = np.array([cells[j], cells.evaluate(text)])
        observed, values = both[:, np.isfinite(both).all(axis=0) & (both != 0).all(axis=0)]
        if not len(values):
            return
        unit, offset = np.median(observed / values), np.median(observed - values)
        for digits in (1, 2, 3, 4, 5, 6, 8):
            size, shift = (float(f"{x:.{digits}g}") for x in (max(unit, 1 / unit), offset))
            yield f"{text if is_product else f'({text})'} {'*' if unit > 1 else '/'} {size:.8g}"
            if not is_product:
                yield f"{text} {'+' if shift > 0 else '-'} {abs(shift):.8g}"

    def _holds(self, j: int, text: str) -> bool:
        errors, wrong = discrepancies(text, j, self._table, self._names)
        if len(errors) < _LEAST_ROWS or wrong.mean() > _TYPOS:
            return False
        # Small whole numbers would pass for rounded ones. Rounding is slight, and has no bias.
        errors = errors[~wrong] / self._profiles[j].scale
        is_centred = abs(errors.mean()) <= 4 * errors.std() / np.sqrt(len(errors)) + 1e-6
        return bool(is_centred and errors.std() < 0.1)
