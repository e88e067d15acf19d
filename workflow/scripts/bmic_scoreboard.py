from gapwood.studies.bmic.measures import measures
from gapwood.studies.jobs import logged
from gapwood.studies.scoreboard import read_printed, scoreboard
from gapwood.studies.tables import read_results, write_table

with logged(snakemake) as job:
    ours = measures(read_results(job.input.tables), job.params.sources)
    write_table(scoreboard(read_printed(job.input.printed, "bmic"), ours), job.output.scoreboard)
