from gapwood.datasets.dataset import Dataset
from gapwood.studies.forest.grid import run_wide
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    run_wide(Dataset.read(job.input.data), name=job.wildcards.data, **job.params).write(job.output)
