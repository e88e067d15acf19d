from gapwood.datasets.prices import Prices
from gapwood.pipeline.jobs import logged
from gapwood.storage.files import save
from gapwood.studies.bmic.fitting import run_series

with logged(snakemake) as job:
    records, network = run_series(Prices.read(job.input.prices), **job.params)
    records.write(job.output)
    save(network, job.output.network)
