from gapwood.pipeline.jobs import logged
from gapwood.studies.masks import read_masked
from gapwood.studies.trees.sampling import controlled_trees

with logged(snakemake) as job:
    controlled_trees(*read_masked(job.input.data, job.input.masks), **job.params).write(job.output)
