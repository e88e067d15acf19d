from gapwood.studies.jobs import logged
from gapwood.studies.tables import read_records, write_table

with logged(snakemake) as job:
    write_table(read_records(job.input.models), job.output.models)
    write_table(read_records(job.input.operations), job.output.operations)
