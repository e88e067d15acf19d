from gapwood.pipeline.jobs import logged
from gapwood.studies.forest.theory import simulate_claims

with logged(snakemake) as job:
    simulate_claims(**job.params).to_parquet(job.output[0])
