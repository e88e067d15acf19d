from gapwood.pipeline.jobs import logged
from gapwood.studies.forest.traces import trace_forests
from gapwood.studies.masks import read_masked

with logged(snakemake) as job:
    _, conditions = read_masked(job.input.data, job.input.masks)
    trace_forests(conditions, **job.params).write(job.output)
