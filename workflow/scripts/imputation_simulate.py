from gapwood.pipeline.jobs import logged
from gapwood.studies.imputation.settings import ImputationSettings
from gapwood.studies.imputation.simulation import simulate

with logged(snakemake) as job:
    settings = ImputationSettings(**job.params.settings)
    simulate(job.wildcards.family, settings, job.params.seed).to_parquet(job.output[0])
