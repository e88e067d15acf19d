from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.jobs import logged
from gapwood.studies.forest.designs import simulated_splits
from gapwood.studies.forest.grid import run_cell

with logged(snakemake) as job:
    records, seed = Records(), job.params.seed
    for design, condition in job.params.cells:
        splits = list(simulated_splits(design, condition, **job.params.tables, seed=seed))
        run_cell(records, design, condition, splits, models=job.params.models, seed=seed)
    records.write(job.output)
