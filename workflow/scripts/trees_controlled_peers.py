from gapwood.pipeline.jobs import logged
from gapwood.studies.masks import read_masked
from gapwood.studies.trees.peers import controlled_peers

with logged(snakemake) as job:
    controlled_peers(*read_masked(job.input.data, job.input.masks), **job.params).write(job.output)
