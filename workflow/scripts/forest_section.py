from pathlib import Path

from gapwood.studies.forest.findings import findings
from gapwood.studies.jobs import logged
from gapwood.studies.report import write_section
from gapwood.studies.tables import read_results

with logged(snakemake) as job:
    tables = read_results(job.input.tables)
    write_section(
        job.output[0],
        job.input.template,
        "Paper 2: Bayesian random forest with MICE",
        findings(tables),
        tables=tables,
        figures={Path(path).stem: path for path in job.input.figures},
        **job.params,
    )
