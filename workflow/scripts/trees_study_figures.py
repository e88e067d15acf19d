from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_result
from gapwood.plots.style import save_figure
from gapwood.plots.tree_study import plot_conditions, plot_search
from gapwood.studies.trees.names import ACCEPTANCE_BAND

with logged(snakemake) as job:
    save_figure(plot_conditions(read_result(job.input.controlled)), job.output.controlled)
    save_figure(plot_search(read_result(job.input.search), ACCEPTANCE_BAND), job.output.search)
