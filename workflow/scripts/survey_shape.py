from gapwood.studies.jobs import logged
from gapwood.studies.survey.library import survey_shape

with logged(snakemake) as job:
    models, operations = survey_shape(job.wildcards.shape, job.params.seed)
    models.to_parquet(job.output.models)
    operations.to_parquet(job.output.operations)
