"""What every workflow job shares: its log, its limits and its record."""

import os
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from gapwood.pipeline.receipts import write_receipt

OWNER = "GAPWOOD_SNAKEMAKE_PID"
"""The variable in which Snakemake tells its jobs which process started them."""

_BLAS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# OpenMP and Arrow; joblib, and so the threads that run our numba kernels; XLA.
_POOLS = ("OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT", "PJRT_NPROC")


@contextmanager
def logged(job: Any) -> Iterator[Any]:
    """Runs a Snakemake job within its threads, with its output in its log, and leaves a receipt.

    An error's message reaches the terminal too.
    """
    path = Path(job.log[0])
    if OWNER in os.environ:
        end_with(int(os.environ[OWNER]))
    keep_to(job.threads)
    try:
        with (
            path.open("w", encoding="utf-8", buffering=1) as log,
            redirect_stdout(log),
            redirect_stderr(log),
        ):
            yield job
        write_receipt(job)
    except Exception as error:
        # These two kinds are written for the user, and the launcher passes them on as they are.
        kind = next((k for k in (ValueError, OSError) if isinstance(error, k)), type(error))
        cause = " ".join(line.strip() for line in str(error).splitlines())
        summary = f"{kind.__name__}: {cause}\nMore in {path}"
        with suppress(OSError), path.open("a", encoding="utf-8") as log:  # the disk may be full
            print(traceback.format_exc(), summary, sep="\n", file=log)
        raise SystemExit(summary) from error


def keep_to(threads: int) -> None:
    """Holds this process and its children to `threads`, so that `n_jobs=None` means that many.

    BLAS gets one thread whatever the job has, since more would change the order of its sums.
    """
    os.environ.update(dict.fromkeys(_BLAS, "1") | dict.fromkeys(_POOLS, str(threads)))
    threadpool_limits({"blas": 1, "openmp": threads})


def end_with(pid: int) -> None:
    """Ends this process when that one ends, lest it write beside the run that takes over."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            owner = psutil.Process(pid)
            while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
