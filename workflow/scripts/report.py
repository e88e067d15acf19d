from gapwood.pipeline.jobs import logged
from gapwood.pipeline.provenance import provenance
from gapwood.studies.report import write_report

with logged(snakemake) as job:
    settings = job.params.settings
    write_report(
        job.output[0],
        job.input.template,
        job.input.sections,
        scale=settings["scale"],
        seed=settings["seed"],
        made=provenance(job, settings),
    )
