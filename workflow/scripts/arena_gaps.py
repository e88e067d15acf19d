from gapwood.benchmarks.arena.gaps import gap_tables
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables

with logged(snakemake) as job:
    tables = gap_tables(read_records(job.input.ours), read_records(job.input.peers))
    write_tables(tables, job.output)
