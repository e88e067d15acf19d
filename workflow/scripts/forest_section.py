from pathlib import Path

from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_results
from gapwood.studies.forest.findings import findings
from gapwood.studies.report import write_section

with logged(snakemake) as job:
    tables = read_results(job.input.tables)
    write_section(
        job.output[0],
        job.input.template,
        "Paper 2: Bayesian random forest (BRF) with MICE",
        [],
        found=findings(tables),
        tables=tables,
        figures={Path(path).stem: path for path in job.input.figures},
        **job.params,
    )
