from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    data = Dataset.read(job.input.data)
    data._replace(label=f"{data.label} (stand-in for the liquidity data)").write(job.output[0])
