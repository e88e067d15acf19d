import itertools

from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, read_result
from gapwood.plots.forest import plot_default_cells, plot_folds, plot_theory, plot_tree_traces
from gapwood.plots.style import save_figure
from gapwood.studies.forest.names import BINARY, MECHANISMS, MULTICLASS, STANDARDISED, UNIT

with logged(snakemake) as job:
    save_figure(plot_tree_traces(read_records([job.input.traces])), job.output.figure1)
    save_figure(plot_theory(read_result(job.input.theory)), job.output.theory)
    cells = read_result(job.input.default_cells)
    save_figure(plot_default_cells(cells), job.output.default_cells)
    folds = read_result(job.input.folds)
    shown = itertools.product([[STANDARDISED, UNIT], [BINARY], [MULTICLASS]], MECHANISMS)
    for number, (designs, mechanism) in enumerate(shown, 2):
        own = folds[folds["design"].isin(designs)]
        save_figure(plot_folds(own, mechanism), job.output[f"figure{number}"])
