from gapwood.benchmarks.ours import our_entrants
from gapwood.benchmarks.running import run_entrants
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    run_entrants(job, our_entrants())
