from gapwood.benchmarks.mic.networks import against_pgmpy
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    write_table(against_pgmpy(**job.params), job.output.network)
