from gapwood.benchmarks.entrants import OURS
from gapwood.benchmarks.standings import leaderboard_tables
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_tables
from gapwood.plots.leaderboard import plot_quality_and_time
from gapwood.plots.style import save_figure

with logged(snakemake) as job:
    tables = leaderboard_tables(job.input.runs)
    write_tables(tables, job.output)
    save_figure(plot_quality_and_time(tables["standings"], OURS), job.output.quality_and_time)
