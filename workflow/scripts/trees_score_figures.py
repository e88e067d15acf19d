from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, read_result
from gapwood.plots.curves import plot_calibration, plot_curves
from gapwood.plots.importance import plot_importance
from gapwood.plots.scores import plot_scores
from gapwood.plots.style import save_figure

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
