"""The decorators that every numba kernel uses."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.cpython.unsafe import numbers

from gapwood.sources import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

wide = cast(Callable[[Any], int], np.int64)
"""An integer of any width as 64 bits, so that a helper is compiled for one type only."""

# Numba's own annotations lack its settings, and do not fit a function that kernels call.
_config: Any = numba.config
_njit: Any = numba.njit
trailing_zeros: Any = numbers.trailing_zeros

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_KNOWN_RELEASES = {(0, 68)}  # of numba; with any other, the same kernels take longer to compile

if numba.version_info.short in _KNOWN_RELEASES and not _config.DISABLE_JIT:
    from gapwood.compiler import Helper, KernelCompiler

    _as_kernel, _as_helper = partial(_njit, pipeline_class=KernelCompiler), cast(Any, Helper)
else:
    _as_kernel = _as_helper = _njit


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL, and keep its machine code on disk."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """Like `kernel`, for hot code that allocates nothing and returns no array.

    Reference counting is off: its atomic updates on shared arrays make threads wait on each other.
    """
    return _cached(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile an allocation-free helper into each kernel that calls it."""
    return _helper(function)


def vectorised(function: Function) -> Function:
    """Like `inlined`, for loops over finite floats, in which min and max become one instruction."""
    return _helper(function, fastmath={"nnan", "nsz"})


def reordered(function: Function) -> Function:
    """Like `inlined`, for a sum of floats that may be added up in any fixed order."""
    return _helper(function, fastmath={"reassoc", "nsz", "contract"})


def _helper(function: Function, **options: Any) -> Function:
    options |= {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return _as_helper(function, **_OPTIONS, **options)


def _cached(function: Function, **options: Any) -> Function:
    # Numba checks only the kernel's own file, so it would serve stale code after an edit to a
    # callee. Each state of the sources gets its own folder instead.
    shared = _config.CACHE_DIR
    base = Path(shared or platformdirs.user_cache_dir()) / "gapwood"
    folder = base / fingerprint(function.__module__)
    _config.CACHE_DIR = str(folder)
    try:
        return _as_kernel(function, nogil=True, cache=_writable(folder), **_OPTIONS, **options)
    finally:
        _config.CACHE_DIR = shared


@cache
def _writable(folder: Path) -> bool:
    # Otherwise numba would fall back on a folder that ignores the fingerprint.
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
