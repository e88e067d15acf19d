from gapwood.studies.bmic.uncertainty import simulate_uncertainty
from gapwood.studies.jobs import logged
from gapwood.studies.tables import write_table

with logged(snakemake) as job:
    write_table(simulate_uncertainty(**job.params), job.output.uncertainty)
