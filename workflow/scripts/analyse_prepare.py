from gapwood.studies.analyse.preparing import prepare
from gapwood.studies.analyse.settings import Analysis
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    prepare(Analysis(**job.params.settings), job.params.seed).write(job.output[0])
