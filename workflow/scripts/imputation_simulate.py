from gapwood.studies.imputation.settings import ImputationSettings
from gapwood.studies.imputation.simulation import simulate
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    settings = ImputationSettings(**job.params.settings)
    simulate(job.wildcards.family, settings, job.params.seed).to_parquet(job.output[0])
