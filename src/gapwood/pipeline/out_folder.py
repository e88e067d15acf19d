"""Writing to `--out` without harm to an input, or to anything that gapwood did not write.

A result file is gapwood's while its content is what gapwood wrote under that name. The receipt that
says so is made before the file, so a run killed at any moment leaves nothing unaccounted for.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_OWN = ".gapwood"
_MARK = ".made-by-gapwood"
_STAGE = "unfinished-"
_ADVICE = "Move it, or choose another --out."


class OutFolder(NamedTuple):
    """`path` is the folder. Results wait in `stage` until the command has made them all."""

    path: Path
    stage: Path

    def file(self, name: str) -> Path:
        """Where to write the result that will be called `name`."""
        return self.stage / name


@contextmanager
def out_folder(
    out: str | Path,
    *,
    files: Iterable[str] = (),
    folders: Iterable[str] = (),
    inputs: Iterable[str | Path] = (),
) -> Iterator[OutFolder]:
    """Claims names in `out`, or raises before any work is done.

    `files` are the names or glob patterns of the results. They appear when the block ends without
    an error, and then replace all of the last run's. `folders` are working folders, in which a
    workflow writes as it likes. Each must be new, empty or made by gapwood, and hold no input.
    """
    out, files, folders = Path(out), list(files), list(folders)
    sources = [Path(source).expanduser() for source in inputs]
    if os.path.lexists(out) and not out.is_dir():
        raise ValueError(f"{out} is not a folder. {_ADVICE}")
    _check(out, files, [*folders, _OWN], sources)
    created = [path for path in (out / _OWN, out) if not path.exists()]
    for name in (*folders, _OWN):
        (out / name).mkdir(parents=True, exist_ok=True)
        (out / name / _MARK).touch()
    _clear_abandoned(out / _OWN)
    stage = Path(tempfile.mkdtemp(prefix=f"{_STAGE}{os.getpid()}-", dir=out / _OWN))
    try:
        yield OutFolder(out, stage)
        _publish(out, stage, files, sources)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if created and os.listdir(out / _OWN) == [_MARK]:  # noqa: PTH208
            (out / _OWN / _MARK).unlink()
            for path in created:
                with suppress(OSError):
                    path.rmdir()


def check_out_file(out: str | Path, *, inputs: Iterable[str | Path], overwrite: bool) -> None:
    """For a command with a single result: `out` is no input, and is new unless `overwrite`."""
    out = Path(out)
    _refuse_inputs(out, [Path(source).expanduser() for source in inputs])
    if out.is_dir():
        raise ValueError(f"{out} is a folder. Give --out a file, such as {out / 'scores.csv'}.")
    if not out.parent.is_dir():
        raise ValueError(f"There is no folder {out.parent} to write {out.name} in.")
    is_stream = out.exists() and not out.is_file()  # such as /dev/null, which loses nothing
    if os.path.lexists(out) and not (overwrite or is_stream):
        raise ValueError(f"{out} exists. Choose another --out, or add --overwrite.")


def _check(out: Path, files: list[str], folders: list[str], inputs: list[Path]) -> None:
    for path in _present(out, files):
        _check_file(path, inputs)
    for name in folders:
        path = out / name
        if not os.path.lexists(path):
            continue
        for source in inputs:
            around = {*source.resolve().parents, source.parent.resolve()}
            if path.resolve() in around:
                raise ValueError(
                    f"{source} lies in {path}, where gapwood writes. "
                    "Copy it elsewhere, or choose another --out."
                )
        if not path.is_dir() or not ((path / _MARK).is_file() or not any(path.iterdir())):
            raise ValueError(f"{path} exists, and gapwood did not make it. {_ADVICE}")


def _check_file(path: Path, inputs: list[Path]) -> None:
    _refuse_inputs(path, inputs)
    if path.is_symlink() or not path.is_file() or not _receipt(path.parent, path).exists():
        raise ValueError(
            f"{path} would be replaced, but gapwood did not write it, or it has been changed "
            f"since. {_ADVICE}"
        )


def _refuse_inputs(path: Path, inputs: list[Path]) -> None:
    for source in inputs:
        if path.exists() and source.exists() and path.samefile(source):
            raise ValueError(f"{path} is an input, and would be replaced. Choose another --out.")


def _present(out: Path, files: list[str]) -> list[Path]:
    if not out.is_dir():
        return []
    # Unlike glob, this finds broken links. Some file systems ignore letter case.
    patterns = [pattern.lower() for pattern in files]
    return sorted(
        path for path in out.iterdir() if any(map(Path(path.name.lower()).match, patterns))
    )


def _receipt(out: Path, file: Path) -> Path:
    with file.open("rb") as stream:
        return out / _OWN / f"{file.name}.{hashlib.file_digest(stream, 'sha256').hexdigest()[:32]}"


def _publish(out: Path, stage: Path, files: list[str], inputs: list[Path]) -> None:
    receipts = {path.name: _receipt(out, path) for path in sorted(stage.iterdir())}
    # A long run leaves time for someone to put a file under one of the names.
    old = {*_present(out, files), *(out / name for name in receipts if os.path.lexists(out / name))}
    for path in old:
        _check_file(path, inputs)
    # The old results all go first: a kill may leave some missing, but never two runs' mixed.
    for path in old:
        if (receipt := _receipt(out, path)) != receipts.get(path.name):
            path.unlink()
            receipt.unlink()
    for name, receipt in receipts.items():
        if not (out / name).exists():
            receipt.touch()
            (stage / name).replace(out / name)


def _clear_abandoned(own: Path) -> None:
    for stage in own.glob(f"{_STAGE}*"):
        import psutil

        owner = stage.name.removeprefix(_STAGE).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(stage, ignore_errors=True)
