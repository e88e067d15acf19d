from pathlib import Path

from gapwood.benchmarks.findings import findings, targets_as_last_run
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.provenance import provenance
from gapwood.pipeline.tables import read_results
from gapwood.studies.report import write_report

with logged(snakemake) as job:
    tables = read_results(job.input.tables)
    write_report(
        job.output[0],
        job.input.template,
        {"arena": job.input.arena[0]} if job.input.arena else {},
        findings=findings(tables),
        tables=tables,
        targets=targets_as_last_run(Path("results")),
        figure_file=job.input.figure,
        made=provenance(job, job.params.settings),
        **job.params,
    )
