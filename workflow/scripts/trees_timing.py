from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.studies.trees.timing import time_methods

with logged(snakemake) as job:
    datasets = [Dataset.read(path) for path in job.input.data]
    time_methods(datasets, threads=job.threads, **job.params).write(job.output)
