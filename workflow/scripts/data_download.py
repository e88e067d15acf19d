from gapwood.datasets.catalogue import Source, download
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    download(Source(**job.params.source), job.output[0], job.params.copies)
