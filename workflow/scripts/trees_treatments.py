import pandas as pd

from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.studies.trees.sampling import compare_treatments

with logged(snakemake) as job:
    data = Dataset.read(job.input.data)
    records, model = compare_treatments(data, **job.params)
    records.write(job.output)
    pd.to_pickle((data.label, model), job.output.model)
