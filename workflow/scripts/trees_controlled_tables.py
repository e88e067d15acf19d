from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables
from gapwood.studies.trees.tables import controlled_tables

with logged(snakemake) as job:
    tables = controlled_tables(read_records(job.input.predictions), job.params.resamples)
    write_tables(tables | {"tuned": read_records(job.input.tuned)}, job.output)
