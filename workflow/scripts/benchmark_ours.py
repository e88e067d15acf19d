from gapwood.studies.benchmarks.ours import our_entrants
from gapwood.studies.benchmarks.running import run_entrants
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    run_entrants(job, our_entrants())
