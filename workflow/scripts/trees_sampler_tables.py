import pandas as pd

from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables
from gapwood.studies.trees.tables import search_table, searched_table, table3, xor_table

with logged(snakemake) as job:
    files = job.input
    tables = {
        "xor": xor_table(*map(pd.read_parquet, files.xor)),
        "table3": table3(*map(pd.read_parquet, files.timing)),
        "search": search_table(read_records(files.trials), read_records(files.summary)),
        "searched": searched_table(read_records(files.searched), read_records(files.compared)),
    }
    write_tables(tables, job.output)
