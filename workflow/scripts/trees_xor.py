import pandas as pd

from gapwood.pipeline.jobs import logged
from gapwood.studies.trees.sampling import repeat_xor

with logged(snakemake) as job:
    records, model = repeat_xor(**job.params)
    records.write(job.output)
    pd.to_pickle((records["summary"]["data"][0], model), job.output.model)
