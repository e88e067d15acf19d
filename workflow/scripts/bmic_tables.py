from gapwood.studies.bmic.results import series_tables
from gapwood.studies.jobs import logged
from gapwood.studies.tables import read_records, write_tables

with logged(snakemake) as job:
    records = (read_records(job.input[name]) for name in ("predictions", "cuts", "edges"))
    write_tables(series_tables(*records), job.output)
