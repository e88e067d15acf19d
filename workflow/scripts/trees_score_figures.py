from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, read_result
from gapwood.plots.style import save_figure
from gapwood.plots.tree_study import plot_calibration, plot_curves, plot_importance, plot_scores

with logged(snakemake) as job:
    files = job.input
    predictions, scores = read_records(files.predictions), read_result(files.scores)
    bins = read_result(files.bins)
    bins = bins[bins["data"].isin(predictions["data"])]
    importance = plot_importance(read_result(files.importance), read_result(files.indicators))
    save_figure(plot_curves(predictions, scores), job.output.figure4)
    save_figure(importance, job.output.figure5)
    save_figure(plot_calibration(bins, read_result(files.calibration)), job.output.figure6)
    save_figure(plot_scores(scores), job.output.scores)
