from gapwood.benchmarks.mic.coefficients import against_minepy
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    write_table(against_minepy(job.input.cases, job.input.minepy, **job.params), job.output.mic)
