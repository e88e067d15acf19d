from gapwood.benchmarks.entrants import run_entrants
from gapwood.benchmarks.ours import OUR_ENTRANTS
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    run_entrants(job, OUR_ENTRANTS)
