from gapwood.benchmarks.r_peers import r_command
from gapwood.benchmarks.survival import leaderboard, standings
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    r = r_command(job.input.rscript, job.input.r_peers)
    sksurv = r_command(job.input.python, job.input.sksurv_peers)
    board = leaderboard(r=r, sksurv=sksurv, **job.params)
    write_table(board, job.output.survival)
    write_table(standings(board), job.output.survival_standings)
