from gapwood.studies.jobs import logged
from gapwood.studies.mic.networks import against_pgmpy
from gapwood.studies.tables import write_table

with logged(snakemake) as job:
    write_table(against_pgmpy(**job.params), job.output.network)
