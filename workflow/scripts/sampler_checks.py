import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_tables
from gapwood.studies.sampler.mixing import parity_at_defaults
from gapwood.studies.sampler.sweeping import sweeping_bias, sweeping_on_data

with logged(snakemake) as job:
    seed, datasets = job.params.seed, map(Dataset.read, job.input.data)
    tables = {
        "sweeping_bias": sweeping_bias(job.params.n_draws, seed),
        "sweeping": pd.concat(sweeping_on_data(data, seed) for data in datasets),
        "parity": parity_at_defaults(job.params.parity_seeds, seed),
    }
    write_tables(tables, job.output)
