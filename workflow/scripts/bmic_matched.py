from gapwood.datasets.prices import Prices
from gapwood.pipeline.jobs import logged
from gapwood.studies.bmic.matched import run_matched

with logged(snakemake) as job:
    run_matched(Prices.read(job.input.prices), **job.params).to_parquet(job.output[0], index=False)
