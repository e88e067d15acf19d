import pandas as pd

from gapwood.benchmarks.arena.peers import run_peer
from gapwood.benchmarks.arena.task import read_task
from gapwood.benchmarks.r_peers import r_command
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    given = job.params
    task = read_task(given.table["path"], job.wildcards.gaps, given.rate, given.gap_seed)
    budget = pd.read_parquet(job.input.ours)["cpu_seconds"].item()
    command = r_command(job.input.python, job.input.program)
    record = run_peer(command, job.wildcards.peer, task, budget, given.seed)
    pd.DataFrame([dict(job.wildcards.items()) | record]).to_parquet(job.output[0])
