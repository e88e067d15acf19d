from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_results
from gapwood.studies.report import write_section
from gapwood.studies.sampler.findings import findings

with logged(snakemake) as job:
    tables = read_results(job.input.tables)
    title = "The tree sampler: exactness and mixing"
    write_section(
        job.output[0], job.input.template, title, findings(tables), tables=tables, **job.params
    )
