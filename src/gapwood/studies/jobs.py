"""What every workflow job shares: its log, and the source files that it depends on."""

import ast
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from gapwood.sources import source_files


@contextmanager
def logged(job: Any) -> Iterator[Any]:
    """Sends a Snakemake job's output to its log. An error's message reaches the terminal too."""
    path = Path(job.log[0])
    with path.open("w", encoding="utf-8", buffering=1) as log:
        try:
            with redirect_stdout(log), redirect_stderr(log):
                yield job
        except Exception as error:
            traceback.print_exc(file=log)
            raise SystemExit(f"{type(error).__name__}: {error}\nMore in {path}") from error


def script_sources(script: Path) -> list[Path]:
    """The files of every gapwood module that a script imports, directly or not."""
    modules = []
    for node in ast.walk(ast.parse(script.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("gapwood"):
            modules += [f"{node.module}.{alias.name}" for alias in node.names]
    found: set[Path] = set()
    for name in modules:
        if name.startswith("gapwood."):
            try:
                found.update(source_files(name))
            except ModuleNotFoundError:  # a function or a class, not a module
                found.update(source_files(name.rpartition(".")[0]))
    return sorted(found)
