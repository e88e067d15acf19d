from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_result
from gapwood.studies.imputation.findings import analysis_findings, findings
from gapwood.studies.report import write_section

with logged(snakemake) as job:
    write_section(
        job.output[0],
        job.input.template,
        "Paper 2, section 3: multiple imputation",
        findings(read_result(job.input.worst_cases))
        + analysis_findings(read_result(job.input.analyses)),
        files=job.input,
        **job.params,
    )
