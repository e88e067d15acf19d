from gapwood.studies.jobs import logged
from gapwood.studies.mic.coefficients import write_cases

with logged(snakemake) as job:
    write_cases(job.output[0], job.params.sizes, job.params.seed)
