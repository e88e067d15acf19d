"""CPU time and memory of a piece of work."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import psutil
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")


def cpu_seconds(work: Callable[[], Result]) -> tuple[float, Result]:
    """With BLAS and OpenMP held to one thread."""
    with threadpool_limits(1):
        start = time.process_time()
        result = work()
        return time.process_time() - start, result


def each_with_cpu_seconds(lazy: Iterable[Result]) -> Iterator[tuple[float, Result]]:
    """Each item with the time that it took to make."""
    start = time.process_time()
    for item in lazy:
        yield time.process_time() - start, item
        start = time.process_time()


def wall_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_megabytes(work: Callable[[], Result]) -> tuple[float, Result]:
    """The most resident memory that the work added, looked at every 10 ms."""
    _release_freed_memory()
    process, finished = psutil.Process(), threading.Event()
    seen = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.01):
            seen.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = work()
    finally:
        finished.set()
        watcher.join()
    return (max(seen) - seen[0]) / 1e6, result


def _release_freed_memory() -> None:
    """Work that reuses what the allocator has kept would seem to need no memory."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
