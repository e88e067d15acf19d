from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table
from gapwood.plots.style import save_figure
from gapwood.studies.imputation.example import check_loans

with logged(snakemake) as job:
    data = Dataset.read(job.input.data)
    tables, figures = check_loans(data.X, data.y, job.params.seed)
    for name, table in tables.items():
        write_table(table.assign(data=data.label), job.output[name])
    for name, figure in figures.items():
        save_figure(figure, job.output[name])
