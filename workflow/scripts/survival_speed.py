from gapwood.benchmarks.r_peers import r_command
from gapwood.benchmarks.survival import speed
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    r = r_command(job.input.rscript, job.input.r_peers)
    sksurv = r_command(job.input.python, job.input.sksurv_peers)
    write_table(speed(r=r, sksurv=sksurv, **job.params), job.output.survival_speed)
