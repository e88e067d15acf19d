from gapwood.pipeline.jobs import logged
from gapwood.studies.bmic.series import load_series

with logged(snakemake) as job:
    entry, path = job.params.entry, job.params.file.get("path")
    load_series(job.wildcards.series, entry, path, job.params.seed).write(job.output[0])
