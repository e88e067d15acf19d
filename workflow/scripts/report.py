from gapwood.studies.jobs import logged
from gapwood.studies.report import write_report

with logged(snakemake) as job:
    write_report(job.output[0], job.input.template, job.input.sections, **job.params)
