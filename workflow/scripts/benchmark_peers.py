from gapwood.studies.benchmarks.peers import peer_entrants
from gapwood.studies.benchmarks.r_peers import r_command
from gapwood.studies.benchmarks.running import run_entrants
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    run_entrants(job, peer_entrants(r_command(*job.input.r)))
