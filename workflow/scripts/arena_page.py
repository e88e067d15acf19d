import pandas as pd

from gapwood.benchmarks.arena.gaps import gap_findings
from gapwood.benchmarks.arena.standings import findings, singled_out
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.provenance import provenance
from gapwood.pipeline.tables import read_results
from gapwood.studies.report import write_report, write_section

with logged(snakemake) as job:
    tables, settings, found = read_results(job.input.results), job.params.settings, []
    if "standings" in tables:
        found += findings(tables)
        tables["named"] = tables["standings"][singled_out(tables["standings"])]
    if "gaps" in tables:
        found += gap_findings(tables["gap_standings"], settings["gap_rate"])
    write_section(
        job.output.section,
        job.input.section,
        "TabArena-Lite",
        found,
        tables=tables,
        figures=[path for path in job.input.results if path.endswith(".png")],
        credits=pd.read_csv(job.params.credits["path"], dtype=str),
        rate=settings["gap_rate"],
    )
    made, sections = provenance(job, settings), {"arena": job.output.section}
    write_report(job.output.page, job.input.page, sections, made=made, scale=job.params.scale)
