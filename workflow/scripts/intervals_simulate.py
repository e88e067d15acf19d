from gapwood.benchmarks.intervals import TABLES
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    write_table(TABLES[job.wildcards.table](**job.params), job.output.csv)
