from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.studies.trees.peers import compare_peers

with logged(snakemake) as job:
    compare_peers(Dataset.read(job.input.data), **job.params).write(job.output)
