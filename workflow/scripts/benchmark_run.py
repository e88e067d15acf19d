from gapwood.datasets.dataset import Dataset
from gapwood.studies.benchmarks.r_peers import r_command
from gapwood.studies.benchmarks.suite import measure
from gapwood.studies.jobs import logged
from gapwood.studies.tables import write_table

with logged(snakemake) as job:
    table = measure(
        job.wildcards.table,
        [Dataset.read(path) for path in job.input.data],
        r_peers=r_command(job.input.rscript, job.input.r_peers),
        r_mice=r_command(job.input.rscript, job.input.r_mice),
        **job.params,
    )
    write_table(table, job.output.csv)
