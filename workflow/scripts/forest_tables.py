from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables
from gapwood.studies.forest.tables import grid_tables, theory_tables

with logged(snakemake) as job:
    tables = grid_tables(read_records(job.input.predictions), read_records(job.input.fits))
    tables |= theory_tables(read_records(job.input.theory))
    write_tables(tables | {"table1": read_records([job.input.table1])}, job.output)
