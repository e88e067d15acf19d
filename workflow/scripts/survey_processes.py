from gapwood.benchmarks.survey.processes import commands, start_up
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    write_table(start_up(), job.output.start_up)
    write_table(commands(job.params.shapes, job.params.seed), job.output.commands)
