from gapwood.datasets.prices import Prices
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, read_results
from gapwood.plots.bmic import plot_accuracies, plot_graphs, plot_prices, plot_uncertainty
from gapwood.plots.diagrams import plot_framework, plot_nets
from gapwood.plots.style import save_figure
from gapwood.storage.files import load
from gapwood.studies.bmic.results import beside_printed, targets
from gapwood.studies.scoreboard import read_printed

with logged(snakemake) as job:
    tables, series = read_results(job.input.tables), list(map(Prices.read, job.input.prices))
    networks = {p.label: load(path) for p, path in zip(series, job.input.networks, strict=True)}
    experiments = read_printed(job.input.printed, "bmic")
    printed = {claim.measure: claim.printed for each in experiments for claim in each.claims}
    figures = {
        "figure1": plot_nets(),
        "figure2": plot_framework(),
        "figure3": plot_accuracies(beside_printed(tables, printed)),
        "forecasts": plot_accuracies({"a month ahead": tables["forecasts"]}),
        "graphs": plot_graphs(networks),
        "prices": plot_prices(targets(series, read_records(job.input.cuts))),
        "uncertainty": plot_uncertainty(tables["uncertainty"]),
    }
    for name, figure in figures.items():
        save_figure(figure, job.output[name])
