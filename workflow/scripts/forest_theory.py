from gapwood.studies.forest.theory import simulate_claims
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    simulate_claims(**job.params).to_parquet(job.output[0])
