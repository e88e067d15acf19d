from gapwood.benchmarks.survey.library import survey_shape
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    models, operations = survey_shape(job.wildcards.shape, job.params.seed)
    models.to_parquet(job.output.models)
    operations.to_parquet(job.output.operations)
