from pathlib import Path

from gapwood.studies.benchmarks.findings import findings, targets_as_last_run
from gapwood.studies.jobs import logged
from gapwood.studies.provenance import provenance
from gapwood.studies.report import write_report
from gapwood.studies.tables import read_results

with logged(snakemake) as job:
    tables = read_results(job.input.tables)
    write_report(
        job.output[0],
        job.input.template,
        [],
        findings=findings(tables),
        tables=tables,
        targets=targets_as_last_run(Path("results")),
        figure_file=job.input.figure,
        made=provenance(job, job.params.settings),
        **job.params,
    )
