from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.studies.forest.grid import run_wide

with logged(snakemake) as job:
    run_wide(Dataset.read(job.input.data), name=job.wildcards.data, **job.params).write(job.output)
