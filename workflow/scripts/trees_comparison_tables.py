from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_records, write_tables
from gapwood.studies.trees.tables import comparison_tables, convergence_table

with logged(snakemake) as job:
    tables = comparison_tables(
        read_records(job.input.predictions),
        read_records(job.input.importance),
        [Dataset.read(path) for path in job.input.firms],
        job.params.resamples,
    )
    sampler = convergence_table(
        read_records(job.input.summary), read_records(job.input.convergence)
    )
    write_tables(tables | {"sampler": sampler}, job.output)
