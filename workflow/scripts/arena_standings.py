import pandas as pd

from gapwood.benchmarks.arena.standings import MEASURED, arena_tables, singled_out
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables
from gapwood.plots.leaderboard import plot_rank_and_time
from gapwood.plots.style import save_figure

with logged(snakemake) as job:
    tables = arena_tables(read_records(job.input.runs), pd.read_csv(job.params.published["path"]))
    write_tables(tables, job.output)
    points = tables["standings"].drop_duplicates("method")
    figure = plot_rank_and_time(points, points["source"] == MEASURED, singled_out(points))
    save_figure(figure, job.output.rank_and_time)
