from gapwood.studies.jobs import logged
from gapwood.studies.mic.coefficients import against_minepy
from gapwood.studies.tables import write_table

with logged(snakemake) as job:
    write_table(against_minepy(job.input.cases, job.input.minepy, **job.params), job.output.mic)
