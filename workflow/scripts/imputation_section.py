from gapwood.studies.imputation.findings import findings
from gapwood.studies.jobs import logged
from gapwood.studies.report import write_section
from gapwood.studies.tables import read_result

with logged(snakemake) as job:
    write_section(
        job.output[0],
        job.input.template,
        "Paper 2, section 3: multiple imputation",
        findings(read_result(job.input.worst_cases)),
        files=job.input,
        **job.params,
    )
