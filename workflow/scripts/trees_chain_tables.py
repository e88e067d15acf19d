from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables
from gapwood.studies.trees.tables import repeated_table, sweeping_table

with logged(snakemake) as job:
    files = job.input
    repeats = read_records(files.repeats)
    sweeping = sweeping_table(repeats, read_records(files.summary), read_records(files.convergence))
    write_tables({"repeated": repeated_table(repeats), "sweeping": sweeping}, job.output)
