from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records
from gapwood.plots.diagrams import plot_flowchart
from gapwood.plots.style import save_figure
from gapwood.plots.tree_study import plot_densities, plot_traces

with logged(snakemake) as job:
    files = job.input
    save_figure(plot_flowchart(), job.output.figure1)
    xor = plot_traces(read_records([files.xor_traces]), read_records([files.xor_sizes]))
    save_figure(xor, job.output.figure2)
    firms = plot_traces(read_records(files.traces), read_records(files.sizes))
    save_figure(firms, job.output.figure3)
    save_figure(plot_densities(read_records(files.draws)), job.output.figure7)
