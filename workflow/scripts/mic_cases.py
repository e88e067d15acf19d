from gapwood.benchmarks.mic.coefficients import write_cases
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    write_cases(job.output[0], job.params.sizes, job.params.seed)
