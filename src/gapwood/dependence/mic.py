"""The maximal and the total information coefficient (Reshef et al. 2011 and 2016)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapwood.core.target import per_row
from gapwood.dependence.characteristic import Grids
from gapwood.dependence.ranks import GAP, Ranked, rank_cells, rank_numbers, shared_rows
from gapwood.parallel import map_threads, progress_bar, seed_sequence, thread_count
from gapwood.settings import check_count, check_flag
from gapwood.table.frames import as_frame

MAX_COLUMNS = 5_000
MAX_PERMUTATIONS = 1_000_000
_PERMUTATIONS_A_STREAM = 16
_ROUNDING = 1e-10


class PermutationTest(NamedTuple):
    """The observed statistic, its p-value, and the number of rows that have both values."""

    statistic: float
    p_value: float
    n_rows: int


def mic(
    x: Any,
    y: Any,
    estimator: str = "approx",
    *,
    alpha: float = 0.6,
    clumps: float = 15,
    n_jobs: int | None = None,
) -> float:
    """Measure a relation of any shape by the maximal information coefficient.

    Parameters
    ----------
    x, y : array-like of shape (rows,)
        Numbers, dates or categories. Only the rows that have both values are used.
    estimator : {"approx", "e"}, default="approx"
        The original approximation, or MICe, which is faster and less biased.
    alpha : float, default=0.6
        A grid has at most rows ** alpha cells.
    clumps : float, default=15
        Candidate cuts for each column of a grid; minepy's `c`.
    n_jobs : int or None, default=None
        Threads, which never change a result. None uses every core.

    Returns
    -------
    float
        From 0 to 1: the highest normalised mutual information of any grid.

    References
    ----------
    .. [1] Reshef, D. N. et al. (2011). Detecting novel associations in large data sets. Science
       334.
    .. [2] Reshef, Y. A., Reshef, D. N., Finucane, H. K., Sabeti, P. C. and Mitzenmacher, M. (2016).
       Measuring dependence powerfully and equitably. Journal of Machine Learning Research 17.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import mic
    >>> x = np.linspace(-1, 1, 100)
    >>> round(mic(x, x**2), 2)
    1.0
    """
    grids = Grids(estimator, alpha, clumps)
    return grids.measure(*_pair(x, y), thread_count(n_jobs))


def tic(
    x: Any,
    y: Any,
    estimator: str = "approx",
    *,
    alpha: float = 0.6,
    clumps: float = 15,
    normalise: bool = False,
    n_jobs: int | None = None,
) -> float:
    """Measure dependence by the total information coefficient.

    It sums over grids where `mic` takes the maximum, which gives a test more power.

    Parameters
    ----------
    x, y : array-like of shape (rows,)
        Numbers, dates or categories. Only the rows that have both values are used.
    estimator : {"approx", "e"}, default="approx"
        The original approximation, or MICe, which is faster and less biased.
    alpha : float, default=0.6
        A grid has at most rows ** alpha cells.
    clumps : float, default=15
        Candidate cuts for each column of a grid; minepy's `c`.
    normalise : bool, default=False
        Whether to divide by the number of grids, which gives a value from 0 to 1.
    n_jobs : int or None, default=None
        Threads, which never change a result. None uses every core.

    Returns
    -------
    float
        The sum, or the mean, of the grids' normalised mutual information.

    References
    ----------
    .. [1] Reshef, Y. A., Reshef, D. N., Finucane, H. K., Sabeti, P. C. and Mitzenmacher, M. (2016).
       Measuring dependence powerfully and equitably. Journal of Machine Learning Research 17.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import tic
    >>> x = np.linspace(-1, 1, 100)
    >>> round(tic(x, x**3, normalise=True), 2)
    1.0
    """
    grids = Grids(estimator, alpha, clumps, "tic")
    first, second = _pair(x, y)
    n_grids = int((grids.widths(len(first.ranks)) - 1).sum())
    divisor = n_grids if check_flag("normalise", normalise) else 1
    return grids.measure(first, second, thread_count(n_jobs)) / divisor


def mic_matrix(
    X: Any,
    estimator: str = "approx",
    *,
    statistic: str = "mic",
    alpha: float = 0.6,
    clumps: float = 15,
    min_rows: int = 2,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Compute `mic` or `tic` for every pair of columns.

    Parameters
    ----------
    X : DataFrame or array-like of shape (rows, columns)
        The table. Each pair uses the rows that have both values.
    estimator : {"approx", "e"}, default="approx"
        The original approximation, or MICe, which is faster and less biased.
    statistic : {"mic", "tic"}, default="mic"
        The maximum over grids, or their sum.
    alpha : float, default=0.6
        A grid has at most rows ** alpha cells.
    clumps : float, default=15
        Candidate cuts for each column of a grid; minepy's `c`.
    min_rows : int, default=2
        A pair with fewer such rows gets NaN.
    n_jobs : int or None, default=None
        Threads, which never change a result. None uses every core.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one in a terminal.

    Returns
    -------
    DataFrame of shape (columns, columns)
        Symmetric, with the earlier column as x.

    References
    ----------
    .. [1] Reshef, D. N. et al. (2011). Detecting novel associations in large data sets. Science
       334.
    .. [2] Reshef, Y. A., Reshef, D. N., Finucane, H. K., Sabeti, P. C. and Mitzenmacher, M. (2016).
       Measuring dependence powerfully and equitably. Journal of Machine Learning Research 17.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import mic_matrix
    >>> x = np.linspace(-1, 1, 100)
    >>> mic_matrix(np.column_stack([x, x**2])).round(2)
         0    1
    0  1.0  1.0
    1  1.0  1.0
    """
    grids = Grids(estimator, alpha, clumps, statistic)
    min_rows = check_count("min_rows", min_rows, 2)
    frame = as_frame(X)
    if frame.shape[1] > MAX_COLUMNS:
        raise ValueError(f"X has {frame.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
    grids.widths(int(frame.count().max()))
    columns = [rank_cells(cells) for _, cells in frame.items()]
    pairs = np.transpose(np.triu_indices(len(columns)))
    values = np.empty((len(columns), len(columns)))
    measured = grids.measure_pairs(columns, pairs, n_jobs, min_rows, progress)
    values[pairs[:, 0], pairs[:, 1]] = values[pairs[:, 1], pairs[:, 0]] = measured
    return pd.DataFrame(values, frame.columns, frame.columns)


def mic_test(
    x: Any,
    y: Any,
    estimator: str = "approx",
    *,
    statistic: str = "mic",
    n_permutations: int = 999,
    alpha: float = 0.6,
    clumps: float = 15,
    random_state: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> PermutationTest:
    """Test the independence of x and y by permutation.

    The rows must be independent of each other.

    Parameters
    ----------
    x, y : array-like of shape (rows,)
        Numbers, dates or categories. Only the rows that have both values are used.
    estimator : {"approx", "e"}, default="approx"
        The original approximation, or MICe, which is faster and less biased.
    statistic : {"mic", "tic"}, default="mic"
        The maximum over grids, or their sum.
    n_permutations : int, default=999
        The observed order counts as one more, so p is at least 1 / (n_permutations + 1).
    alpha : float, default=0.6
        A grid has at most rows ** alpha cells.
    clumps : float, default=15
        Candidate cuts for each column of a grid; minepy's `c`.
    random_state : int, Generator or None, default=None
        The seed. One seed gives one result.
    n_jobs : int or None, default=None
        Threads, which never change a result. None uses every core.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one in a terminal.

    Returns
    -------
    PermutationTest
        The observed `statistic`, its `p_value`, and `n_rows` that have both values.

    References
    ----------
    .. [1] Reshef, D. N. et al. (2011). Detecting novel associations in large data sets. Science
       334.
    .. [2] Reshef, Y. A., Reshef, D. N., Finucane, H. K., Sabeti, P. C. and Mitzenmacher, M. (2016).
       Measuring dependence powerfully and equitably. Journal of Machine Learning Research 17.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood import mic_test
    >>> x = np.linspace(-1, 1, 100)
    >>> mic_test(x, x**2, n_permutations=99, random_state=0).p_value
    0.01
    """
    grids = Grids(estimator, alpha, clumps, statistic)
    total = check_count("n_permutations", n_permutations, 1, MAX_PERMUTATIONS)
    starts = range(0, total, _PERMUTATIONS_A_STREAM)
    seeds = seed_sequence(random_state).spawn(len(starts))
    first, second = _pair(x, y)
    observed = grids.measure(first, second, thread_count(n_jobs))

    with progress_bar(total, "Permutations", progress) as bar:

        def count_as_large(stream: int) -> int:
            rng, count = np.random.default_rng(seeds[stream]), 0
            for _ in range(min(_PERMUTATIONS_A_STREAM, total - starts[stream])):
                shuffled = second.take(rng.permutation(len(second.ranks)))
                count += grids.measure(first, shuffled) >= observed - _ROUNDING
                bar.advance(1)
            return count

        as_large = sum(map_threads(count_as_large, range(len(starts)), n_jobs))
    return PermutationTest(observed, (as_large + 1) / (total + 1), len(first.ranks))


def _pair(x: Any, y: Any) -> tuple[Ranked, Ranked]:
    first, second = _column("x", x), _column("y", y)
    if len(first.ranks) != len(second.ranks):
        raise ValueError(f"x has {len(first.ranks):,} values but y has {len(second.ranks):,}.")
    first, second = shared_rows(first, second)
    if len(first.ranks) < 2:
        raise ValueError(f"At least 2 rows must have both x and y, not {len(first.ranks)}.")
    return first, second


def _column(name: str, values: Any) -> Ranked:
    shape = np.shape(values)
    if not shape or shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{name} must be one column of values, not of shape {shape}. "
            "For every pair of a table's columns, use mic_matrix."
        )
    if type(values) is np.ndarray and values.dtype.kind in "fiu":  # spares a short call pandas
        return rank_numbers(values.ravel())
    ranked = rank_cells(per_row(name, values, shape[0]).rename(name))
    if isinstance(values, np.ma.MaskedArray):
        ranked.ranks[np.ma.getmaskarray(values).ravel()] = GAP
    return ranked
