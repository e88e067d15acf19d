from pathlib import Path

from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_results
from gapwood.studies.report import write_section
from gapwood.studies.trees.findings import findings

with logged(snakemake) as job:
    tables, files = read_results(job.input.tables), list(map(Path, job.input.figures))
    write_section(
        job.output[0],
        job.input.template,
        "Paper 1: Bayesian decision trees",
        findings(tables),
        tables=tables,
        figures={path.stem: path for path in files if path.suffix == ".png"},
        rules={path.stem: path.read_text("utf-8") for path in files if path.suffix == ".txt"},
        **job.params,
    )
