from gapwood.benchmarks.r_peers import r_command
from gapwood.benchmarks.suite import measure
from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    table = measure(
        job.wildcards.table,
        [Dataset.read(path) for path in job.input.data],
        r_peers=r_command(job.input.rscript, job.input.r_peers),
        r_mice=r_command(job.input.rscript, job.input.r_mice),
        **job.params,
    )
    write_table(table, job.output.csv)
