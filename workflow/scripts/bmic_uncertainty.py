from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table
from gapwood.studies.bmic.uncertainty import simulate_uncertainty

with logged(snakemake) as job:
    write_table(simulate_uncertainty(**job.params), job.output.uncertainty)
