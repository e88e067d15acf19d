from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables
from gapwood.studies.trees.tables import triage_tables

with logged(snakemake) as job:
    write_tables(triage_tables(read_records(job.input.predictions), **job.params), job.output)
