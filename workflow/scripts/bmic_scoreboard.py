from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_results, write_table
from gapwood.studies.bmic.findings import measures
from gapwood.studies.scoreboard import read_printed, scoreboard

with logged(snakemake) as job:
    ours = measures(read_results(job.input.tables), job.params.sources)
    write_table(scoreboard(read_printed(job.input.printed, "bmic"), ours), job.output.scoreboard)
