from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_result
from gapwood.studies.report import write_section
from gapwood.studies.scoreboard import tally

with logged(snakemake) as job:
    boards = dict(zip(job.params.papers, map(read_result, job.input.boards), strict=True))
    tallies = [tally(paper, board) for paper, board in boards.items()]
    write_section(job.output[0], job.input.template, "Scoreboard", tallies, boards=boards)
