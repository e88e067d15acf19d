"""Independent tasks on threads, with their own random streams, progress and a prompt stop."""

import numbers
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUIET_SECONDS = 2.0
_POLL_SECONDS = 0.2
_TASK_ROWS = 1024  # small enough for the first-level cache and for a prompt Ctrl-C
# Of every `map_threads` that this thread works for, the outermost first.
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_holders = 0


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(joblib.cpu_count() + 1 + int(n_jobs), 1)


def seed_sequence(random_state: Any) -> np.random.SeedSequence:
    """The root of all random streams, from None, an integer, a Generator or a RandomState."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return np.random.SeedSequence(int.from_bytes(random_state.bytes(16), "little"))
    if random_state is None or (
        isinstance(random_state, numbers.Integral) and int(random_state) >= 0
    ):
        return np.random.SeedSequence(None if random_state is None else int(random_state))
    raise ValueError(
        "random_state must be None, a non-negative integer or a NumPy generator, "
        f"not {random_state!r}."
    )


class Progress:
    """Tasks call `advance` between slices of work. It raises once the run has been stopped."""

    def __init__(self, bar: tqdm | None = None) -> None:
        self._bar = bar
        self._lock = threading.Lock()

    def advance(self, amount: float = 0) -> None:
        if any(stop.is_set() for stop in _stops.get()):
            raise CancelledError
        if self._bar is not None:
            with self._lock:
                self._bar.update(amount)

    def extend(self, amount: float) -> None:
        if self._bar is not None:
            self._bar.total += amount


@contextmanager
def progress_bar(total: float, label: str, show: bool | None = None) -> Iterator[Progress]:
    """A bar that appears after two seconds; with `show=None`, only in a terminal."""
    with tqdm(
        total=total,
        desc=label,
        delay=_QUIET_SECONDS,
        leave=False,
        disable=None if show is None else not show,
        bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
    ) as bar:
        yield Progress(bar)


def row_blocks(n_rows: int, size: int = _TASK_ROWS) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def map_threads(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
) -> list[Result]:
    """`task` of each item, in order. Ctrl-C or an error stops the rest at their next `advance`."""
    items = list(items)
    threads = min(thread_count(n_jobs), len(items))
    if threads <= 1:
        return [task(item) for item in items]
    stops = (*_stops.get(), threading.Event())
    with ThreadPoolExecutor(threads, initializer=_stops.set, initargs=(stops,)) as pool:
        try:
            futures = [pool.submit(task, item) for item in items]
            pending = set(futures)
            while pending:  # an endless wait would not see Ctrl-C on Windows or in a notebook
                done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [future.result() for future in futures]
        except BaseException:
            stops[-1].set()
            pool.shutdown(wait=False, cancel_futures=True)
            raise


@cache
def _blas_libraries() -> ThreadpoolController:
    # Finding the libraries takes longer than imputing a small table.
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would change the order of its sums.

    The limit is the whole process's, so it is lifted only when its last holder leaves.
    """
    global _blas_holders
    with _blas_lock:
        if _blas_holders == 0:
            _blas_limit.enter_context(_blas_libraries().limit(limits=1))
        _blas_holders += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if _blas_holders == 0:
                _blas_limit.close()
