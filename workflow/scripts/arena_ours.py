import pandas as pd

from gapwood.benchmarks.arena.ours import run_stack
from gapwood.benchmarks.arena.task import read_task
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    given = job.params
    task = read_task(given.table["path"], job.wildcards.gaps, given.rate, given.gap_seed)
    record = run_stack(task, job.wildcards.effort, given.seed)
    pd.DataFrame([dict(job.wildcards.items()) | record]).to_parquet(job.output[0])
