from gapwood.benchmarks.survival import band_coverage
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_table

with logged(snakemake) as job:
    write_table(band_coverage(**job.params), job.output.survival_bands)
