from gapwood.pipeline.jobs import logged
from gapwood.studies.forest.traces import trace_forests

with logged(snakemake) as job:
    trace_forests(**job.params).write(job.output)
