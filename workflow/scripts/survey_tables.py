from gapwood.benchmarks.survey.ratios import survey_tables
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables

with logged(snakemake) as job:
    tables = survey_tables(read_records(job.input.models), read_records(job.input.operations))
    write_tables(tables, job.output)
