from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.studies.trees.sampling import search_settings

with logged(snakemake) as job:
    search_settings(Dataset.read(job.input.data), **job.params).write(job.output)
