from gapwood.benchmarks.outcomes import leaderboard, standings
from gapwood.benchmarks.r_peers import r_command
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    board = leaderboard(peers=r_command(job.input.python, job.input.peers), **job.params)
    write_table(board, job.output.outcomes)
    write_table(standings(board), job.output.outcomes_standings)
