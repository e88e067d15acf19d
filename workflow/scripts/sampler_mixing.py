import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_tables
from gapwood.studies.sampler.mixing import PARITY_ROWS, at_equal_time, parity_data, run_samplers

with logged(snakemake) as job:
    # A third of the rows are held out.
    parity = parity_data(PARITY_ROWS * 3 // 2, job.params.seed)
    datasets = [*map(Dataset.read, job.input.data), parity]
    runs = pd.concat(run_samplers(data, **job.params) for data in datasets)
    write_tables({"mixing": at_equal_time(runs), "mixing_runs": runs}, job.output)
