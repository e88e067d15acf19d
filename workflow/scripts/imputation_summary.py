import pandas as pd

from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table
from gapwood.plots.imputation_study import plot_simulation
from gapwood.plots.style import save_figure
from gapwood.studies.imputation.findings import worst_cases
from gapwood.studies.imputation.simulation import summarise

with logged(snakemake) as job:
    summary = summarise(pd.concat(map(pd.read_parquet, job.input.replications)))
    write_table(summary, job.output.summary)
    write_table(worst_cases(summary), job.output.worst_cases)
    write_table(summarise(pd.read_parquet(job.input.analyses)), job.output.analyses)
    save_figure(plot_simulation(summary, "x1"), job.output.simulation)
