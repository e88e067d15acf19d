from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_results, write_table
from gapwood.studies.bmic.findings import measures, theses
from gapwood.studies.scoreboard import read_printed, scoreboard
from gapwood.studies.theses import effects_table

with logged(snakemake) as job:
    tables = read_results(job.input.tables)
    write_table(effects_table(theses(tables)), job.output.theses)
    ours = measures(tables)
    write_table(scoreboard(read_printed(job.input.printed, "bmic"), ours), job.output.scoreboard)
