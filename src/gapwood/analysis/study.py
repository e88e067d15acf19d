"""The study in one process, for Python and the command. The workflow runs the same stages."""

import dataclasses
import hashlib
import html
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from gapwood.analysis.explanation import Explained, explain_study
from gapwood.analysis.fitting import fit_part, part_name
from gapwood.analysis.information import WorkList, rank_gaps
from gapwood.analysis.policy import make_policy, watched_family
from gapwood.analysis.preparation import Prepared, prepare
from gapwood.analysis.report.evidence import Evidence
from gapwood.analysis.report.results import Results, write_results
from gapwood.analysis.settings import Analysis
from gapwood.core.outcomes import Family
from gapwood.decide.costs import Costs
from gapwood.parallel import one_blas_thread, progress_bar
from gapwood.pipeline.out_folder import out_folder
from gapwood.pipeline.provenance import provenance_here
from gapwood.pipeline.receipts import NUMERICS, checksum, versions
from gapwood.sources import fingerprint
from gapwood.storage.files import AnyPath, load
from gapwood.table.frames import as_frame
from gapwood.table.reading import Reading
from gapwood.table.wording import counted, listed

_FILES = {
    "report": "report.html",
    "predictions": "predictions.csv",
    "work_list": "work_list.csv",
    "model": "model.gapwood",
}
FILES = tuple(_FILES.values())


class StudyResult:
    """What `analyse` returns. A notebook shows its report.

    Attributes
    ----------
    model : estimator
        The stack fitted to all labelled rows, as `gapwood.load` gives it: it reads new rows as the
        table was read, and predicts at the stated prevalence.
    predictions : DataFrame
        Each row, scored by a model that had not seen it. It has the index of a given DataFrame.
    work_list : DataFrame
        The missing cells, the most valuable first.
    findings : list of Finding
        Each has a `headline`, a `detail`, `is_warning`, and the `section` of the report.
    """

    def __init__(self, results: Results, folder: Path) -> None:
        self.findings, self.predictions, self.work_list = results
        self.model = load(folder / _FILES["model"])
        self._files = {name: (folder / name).read_bytes() for name in FILES}

    def save(self, folder: AnyPath) -> None:
        """Writes report.html, predictions.csv, work_list.csv and model.gapwood.

        Parameters
        ----------
        folder : str or path
            It is made if need be. A file that gapwood did not write is never replaced.
        """
        with out_folder(Path(folder).expanduser(), files=FILES) as out:
            for name, content in self._files.items():
                out.file(name).write_bytes(content)

    def __repr__(self) -> str:
        return "\n".join("! " * one.is_warning + one.headline for one in self.findings)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook, and the base keeps its links inside.
        page = self._files[_FILES["report"]].decode()
        page = html.escape(page.replace("<head>", '<head><base href="about:srcdoc">', 1))
        size = "width:100%;height:800px;border:0"
        return f'<iframe title="The report" style="{size}" srcdoc="{page}"></iframe>'


def analyse(table_or_path: Any, target: Any, **settings: Any) -> StudyResult:
    """Predicts one column from the others, tests how well that works, and writes the report.

    With the same settings, the results are those of `gapwood analyse` and of the workflow.

    Parameters
    ----------
    table_or_path : DataFrame, str or path
        The table, or a file that `read_table` takes.
    target : str
        The column to predict. Rows that lack it are scored too.
    **settings : dict
        The keys of an `analyse` entry in config.yaml, such as `group`, `time`, `ignore`,
        `costs={"miss": 8000, "false_alarm": 900}`, `prevalence`, `model="light"` and `seed`.

    Returns
    -------
    StudyResult
        With `model`, `predictions`, `work_list`, `findings` and `save(folder)`.

    Raises
    ------
    ValueError
        Before any fit, if the table or a setting is wrong, or the data cannot settle a choice.

    Examples
    --------
    >>> import gapwood
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame[:150]
    >>> study = gapwood.analyse(table, "target", model="light", folds=2)
    >>> study.findings[0].headline
    '“target” can be predicted in part.'
    >>> len(study.predictions)
    150
    """
    if isinstance(settings.get("costs"), Costs):
        settings["costs"] = dataclasses.asdict(settings["costs"])
    if isinstance(table_or_path, str | os.PathLike):
        frame, settings["file"] = None, os.fspath(Path(table_or_path).expanduser().absolute())
    else:
        frame = as_frame(table_or_path)
    checked = Analysis.checked(settings | {"target": target}, has_table=frame is not None)
    data = checked_table(checked, frame)
    with tempfile.TemporaryDirectory() as folder:
        results = run_stages(data, checked, Path(folder), Path(folder).joinpath, lambda line: None)
        if frame is not None:
            results.predictions.index = frame.index
        return StudyResult(results, Path(folder))


def checked_table(settings: Analysis, frame: pd.DataFrame | None = None) -> Prepared:
    """Refuses bad input, of any stage, before work starts."""
    data = prepare(settings, settings.seed_of("prepare"), frame)
    reading = Reading.from_dict(data.design.reading)
    make_policy(data, settings)
    if settings.subgroup is not None:
        reading.find(settings.subgroup)
    for decision in reading.decisions:
        if not decision.routine:
            warnings.warn(str(decision), stacklevel=3)
    return data


def run_stages(
    data: Prepared,
    settings: Analysis,
    work: Path,
    place: Callable[[str], Path],
    say: Callable[[str], None],
) -> Results:
    """Writes each of `FILES` to its `place`. What `work` already holds is not redone."""
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(
            "Another run is at work in this folder. Wait, or choose another."
        ) from None
    with lock, one_blas_thread():
        family, _ = watched_family(data, settings.event)
        _announce(data, family, say)
        data.write(work / "prepared")
        data, seed = Prepared.read(work / "prepared"), settings.seed_of("fit")
        basis: list[Any] = [
            *map(checksum, sorted((work / "prepared").iterdir())),
            versions(*NUMERICS),
        ]
        basis += [settings.model, seed]
        fits = [_stage(work / "fits", fit_part, basis)]
        with progress_bar(len(data.parts), "Fitting the models", False) as progress:
            for done, part in enumerate(data.parts):
                say(f"Fitting model {done + 1} of {len(data.parts)}")
                fit = partial(fit_part, data, part, size=settings.model, seed=seed)
                _once(fits[0] / part_name(part), fit)
                progress.advance(1)

        def explain(folder: Path) -> None:
            say("Testing and explaining them")
            seed = settings.seed_of("explain")
            explain_study(data, fits, family, settings.level, seed).write(folder)

        def rank(folder: Path) -> None:
            say("Ranking the gaps to fill")
            rank_gaps(data, fits, settings).write(folder)

        asked = settings.only("event", "level"), settings.only("event", "costs", "prevalence")
        explained = Explained.read(
            _once(_stage(work / "explained", explain_study, [basis, asked[0]]) / "all", explain)
        )
        gaps = WorkList.read(
            _once(_stage(work / "information", rank_gaps, [basis, asked[1]]) / "all", rank)
        )
        evidence = Evidence.of(data, explained, gaps, settings)
        paths = {key: place(name) for key, name in _FILES.items()}
        paths |= {"findings": work / "findings.txt", "tables": work / "tables"}
        shutil.rmtree(paths["tables"], ignore_errors=True)
        seeds = {stage: settings.seed_of(stage) for stage in ("prepare", "fit", "explain")}
        made = provenance_here(seeds, filter(None, [settings.file]), settings.for_showing())
        return write_results(evidence, explained, fits, paths, made)


def _announce(data: Prepared, family: Family, say: Callable[[str], None]) -> None:
    design, kind = data.design, family.words.kind.format(n_outputs=family.n_outputs)
    if family.event is not None:
        kind += f"; the event is {family.labels[family.event]}"
    size = f"{counted(len(design.predictors), 'column')} and {counted(len(data.frame), 'row')}"
    say(f"Predicting {design.target} ({kind}) from {size}.")
    if aside := [f"{name} ({why['kind']})" for name, why in design.set_aside.items()]:
        say(f"Set aside: {listed(aside, 8)}.")


def _stage(folder: Path, function: Callable[..., Any], basis: Any) -> Path:
    """The folder, emptied unless it was filled by the same code on the same basis."""
    stamp = (
        folder
        / hashlib.sha256(repr((fingerprint(function.__module__), basis)).encode()).hexdigest()
    )
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        stamp.touch()
    return folder


def _once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """The folder appears whole or not at all, so one that is there need not be filled again."""
    if not folder.exists():
        shutil.rmtree(unfinished := folder.with_suffix(".unfinished"), ignore_errors=True)
        fill(unfinished)
        unfinished.rename(folder)
    return folder
