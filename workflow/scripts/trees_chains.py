from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.studies.trees.chains import repeat_chains

with logged(snakemake) as job:
    repeat_chains(Dataset.read(job.input.data), **job.params).write(job.output)
