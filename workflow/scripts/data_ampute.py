from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.studies.masks import draw_masks

with logged(snakemake) as job:
    draw_masks(Dataset.read(job.input.data).X, **job.params).to_parquet(job.output[0])
