from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_result
from gapwood.studies.imputation.findings import findings
from gapwood.studies.report import write_section

with logged(snakemake) as job:
    write_section(
        job.output[0],
        job.input.template,
        "Paper 2, section 3: multiple imputation",
        findings(read_result(job.input.worst_cases)),
        files=job.input,
        **job.params,
    )
