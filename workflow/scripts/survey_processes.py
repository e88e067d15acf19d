from gapwood.studies.jobs import logged
from gapwood.studies.survey.processes import commands, start_up
from gapwood.studies.tables import write_table

with logged(snakemake) as job:
    write_table(start_up(), job.output.start_up)
    write_table(commands(job.params.shapes, job.params.seed), job.output.commands)
