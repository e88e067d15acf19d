from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables
from gapwood.studies.bmic.results import series_tables

with logged(snakemake) as job:
    names = "predictions", "cuts", "edges", "matched"
    records = (read_records(job.input[name]) for name in names)
    write_tables(series_tables(*records), job.output)
