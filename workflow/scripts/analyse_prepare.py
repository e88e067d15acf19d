from gapwood.analysis.preparation import prepare
from gapwood.analysis.settings import Analysis
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    prepare(Analysis(**job.params.settings), job.params.seed).write(job.output[0])
