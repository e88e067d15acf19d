"""The study in one process, for Python and the command. The workflow runs the same stages."""

import dataclasses
import hashlib
import html
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from gapwood.analysis.collecting import WorkList
from gapwood.analysis.explanation import Explained, explain_study
from gapwood.analysis.fitting import fit_part, part_name
from gapwood.analysis.frame_reading import warn_of
from gapwood.analysis.information import rank_gaps
from gapwood.analysis.policy import make_policy, watched_family
from gapwood.analysis.preparation import Prepared, prepare
from gapwood.analysis.report.evidence import Evidence
from gapwood.analysis.report.results import Results, write_results
from gapwood.analysis.settings import Analysis
from gapwood.core.outcomes import Family
from gapwood.decide.costs import Costs
from gapwood.parallel import map_threads, one_blas_thread, progress_bar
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
_SMALL_CELLS = 1_000_000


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
        return "\n".join(("! " if one.is_warning else "") + one.headline for one in self.findings)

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
        `costs={"miss": 8000, "false_alarm": 900}`, `prevalence`, `protected` and `model="light"`.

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
    data = dataclasses.replace(data, horizon=settings.horizon)
    reading = Reading.from_dict(data.design.reading)
    make_policy(data, settings)
    if settings.subgroup is not None:
        reading.find(settings.subgroup)
    warn_of(reading.decisions)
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
        data = Prepared.read(work / "prepared", settings.horizon)  # as the workflow's jobs see it
        seeds = {stage: settings.seed_of(stage) for stage in ("prepare", "fit", "explain")}
        table = [checksum(path) for path in sorted((work / "prepared").iterdir())]
        basis = table, versions(*NUMERICS), settings.model, seeds, fingerprint(fit_part.__module__)
        fits = [_emptied_unless_from(basis, work / "fits")]

        def fit(part: int, folder: Path) -> None:
            say(f"Fitting the models ({part_name(part)})")
            fit_part(data, part, folder, settings.model, seeds["fit"])

        def explain(folder: Path) -> None:
            say("Testing and explaining them")
            explain_study(data, fits, family, settings.level, seeds["explain"]).write(folder)

        def rank(folder: Path) -> None:
            say("Ranking the missing values")
            rank_gaps(data, fits, settings).write(folder)

        def folder_for(name: str, stage: Callable[..., Any], *keys: str) -> Path:
            own = basis, fingerprint(stage.__module__), settings.only(*keys)
            return _emptied_unless_from(own, work / name) / "all"

        explained = folder_for("explained", explain_study, "event", "horizon", "level")
        ranked = folder_for("information", rank_gaps, "event", "horizon", "costs", "prevalence")
        # Side by side, one stage's Python overlaps another's kernels, but each needs its memory.
        n_jobs = None if data.frame.size <= _SMALL_CELLS else 1
        _fill({fits[0] / part_name(part): partial(fit, part) for part in data.parts}, n_jobs)
        _fill({explained: explain, ranked: rank}, n_jobs)

        evidence = Evidence.of(
            data, found := Explained.read(explained), WorkList.read(ranked), settings
        )
        paths = {key: place(name) for key, name in _FILES.items()}
        paths |= {"findings": work / "findings.txt", "tables": work / "tables"}
        shutil.rmtree(paths["tables"], ignore_errors=True)
        made = provenance_here(seeds, filter(None, [settings.file]), settings.for_showing())
        return write_results(evidence, found, fits, paths, made)


def _announce(data: Prepared, family: Family, say: Callable[[str], None]) -> None:
    design, kind = data.design, family.words.kind.format(n_outputs=family.n_outputs)
    if family.event is not None:
        kind += f"; the event is that {family.clause(design.target, family.event)}"
    size = f"{counted(len(design.predictors), 'column')} and {counted(len(data.frame), 'row')}"
    say(f"Predicting {design.target} ({kind}) from {size}.")
    if aside := [f"{name} ({why['kind']})" for name, why in design.set_aside.items()]:
        say(f"Set aside: {listed(aside, 8)}.")


def _emptied_unless_from(basis: Any, folder: Path) -> Path:
    """`basis` is all that the folder's content depends on."""
    stamp = folder / hashlib.sha256(repr(basis).encode()).hexdigest()
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        stamp.touch()
    return folder


def _fill(jobs: dict[Path, Callable[[Path], None]], n_jobs: int | None) -> None:
    """Each folder appears whole or not at all, so one that is there is done."""

    def run(folder: Path) -> None:
        shutil.rmtree(unfinished := folder.with_suffix(".unfinished"), ignore_errors=True)
        jobs[folder](unfinished)
        unfinished.rename(folder)
        progress.advance(1)

    with progress_bar(len(jobs), "Studying the table") as progress:
        map_threads(run, [folder for folder in jobs if not folder.exists()], n_jobs)
