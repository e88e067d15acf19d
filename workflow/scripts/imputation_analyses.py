from gapwood.pipeline.jobs import logged
from gapwood.studies.imputation.analyses import simulate_analyses
from gapwood.studies.imputation.settings import ImputationSettings

with logged(snakemake) as job:
    settings = ImputationSettings(**job.params.settings)
    simulate_analyses(settings, job.params.seed).to_parquet(job.output[0])
