from pathlib import Path

from gapwood.datasets.prices import Prices
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_results
from gapwood.studies.bmic.findings import findings
from gapwood.studies.report import write_section

with logged(snakemake) as job:
    tables = read_results(job.input.tables)
    context = {
        "tables": tables,
        "series": list(map(Prices.read, job.input.prices)),
        "figures": {Path(path).stem: path for path in job.input.figures},
    }
    title = "Paper 3: ensembles with a Bayesian network (BMIC)"
    write_section(
        job.output[0], job.input.template, title, findings(tables), **context, **job.params
    )
