from gapwood.benchmarks.entrants import run_entrants
from gapwood.benchmarks.peers import peer_entrants
from gapwood.benchmarks.r_peers import r_command
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    run_entrants(job, peer_entrants(r_command(*job.input.r)))
