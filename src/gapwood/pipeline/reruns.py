"""What Snakemake needs beside its own checks to rerun exactly, and to resume after a kill."""

import hashlib
import inspect
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from gapwood.pipeline.jobs import OWNER
from gapwood.pipeline.receipts import NUMERICS, checksum, versions

_checksum = cache(checksum)
_versions = cache(versions)


def own_file(path: str | Path) -> Callable[[Any], dict[str, str]]:
    """A param, {"path": ..., "sha256": ...}, for a user's file, in place of an input.

    As an input, its name would be searched for wildcards, and a replacement with an older date
    would go unnoticed.
    """
    return lambda wildcards: {"path": str(path), "sha256": _checksum(path)}


def stamp(rule: Any, root: Path) -> Callable[[Any], str]:
    """A param that changes with a rule's named params, its sources' contents and the numerics.

    Snakemake compares params as a set of values, so it misses two settings that trade values. It
    looks into a file only if the file's date is new, and not at all into a virtual environment.
    """
    params = list(rule.params.items())
    files = [path for path in rule.input if isinstance(path, str) and Path(path).is_absolute()]
    files.append(str(root / "workflow" / "rules" / rule.script))

    def of(wildcards: Any) -> str:
        settings = [(name, _value(param, wildcards)) for name, param in params]
        sources = [_checksum(path) for path in files if Path(path).is_file()]
        return hashlib.sha256(repr((settings, sources, _versions(*NUMERICS))).encode()).hexdigest()

    return of


def prepare_process() -> None:
    """Sets up what this Snakemake process hands on to conda and to its jobs."""
    os.environ[OWNER] = str(os.getpid())
    os.environ["GAPWOOD_PATH"] = str(Path(__file__).parents[2])  # see envs/main.post-deploy.sh
    os.environ.setdefault("CONDA_CHANNELS", "conda-forge")  # a pin file cannot add its channel
    if re.search(r"[^\w:./-]", sys.executable.replace(os.sep, "/")):
        # Snakemake hands this path to bash or cmd.exe without quotes.
        folder, sys.executable = os.path.split(sys.executable)
        os.environ["PATH"] = folder + os.pathsep + os.environ.get("PATH", os.defpath)


def clear_stale_locks(state: Path) -> None:
    """Removes the locks in Snakemake's folder `state` if no live run is using that folder.

    Each run holds a file lock, which the system drops however the run ends. Where there are no
    such locks, those of a killed Snakemake stay.
    """
    with suppress(ImportError, OSError):
        import fcntl

        state.mkdir(exist_ok=True)
        held = os.open(state / "running", os.O_RDWR | os.O_CREAT, 0o666)
        with suppress(BlockingIOError):
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(state / "locks", ignore_errors=True)
        fcntl.flock(held, fcntl.LOCK_SH)


def _value(param: Any, wildcards: Any) -> Any:
    if not callable(param):
        return param
    # One that takes more is derived from the job's files or resources.
    return param(wildcards) if len(inspect.signature(param).parameters) == 1 else None
