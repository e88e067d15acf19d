"""Which source files a module depends on: the key of compiled kernels and of workflow reruns."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
_IMPORT = re.compile(
    r"^\s*(?:import (gapwood[\w.]*)|from (gapwood[\w.]*) import (\([^)]*\)|.*))", re.MULTILINE
)


def project_root() -> Path:
    """The folder with the Snakefile: inside an installed wheel, and otherwise the checkout."""
    packaged = PACKAGE / "project"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def source_files(*modules: str) -> list[Path]:
    """The files of these gapwood modules and of every gapwood module that they import."""
    pending = []
    for module in modules:
        path = _file_of(module)
        if path is None:
            raise ModuleNotFoundError(f"No module named {module!r}")
        pending.append(path)
    return _with_imports(pending)


def script_sources(script: Path) -> list[Path]:
    """The files of every gapwood module that a script imports, directly or not."""
    return _with_imports(_imported_by(script))


def _with_imports(files: list[Path]) -> list[Path]:
    pending = list(files)
    found: set[Path] = set()
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            pending.extend(_imported_by(path))
    return sorted(found)


@cache
def fingerprint(module: str) -> str:
    """A hash that changes whenever the module or anything that it imports from gapwood does."""
    digest = hashlib.sha256()
    for path in source_files(module):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:20]


def _file_of(module: str) -> Path | None:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()), None)


@cache
def _imported_by(path: Path) -> list[Path]:
    modules = []
    for plain, parent, names in _IMPORT.findall(path.read_text(encoding="utf-8")):
        modules.append(plain or parent)
        modules.extend(f"{parent}.{name}" for name in re.findall(r"\w+", names))
    return [file for file in map(_file_of, modules) if file is not None]
