from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import write_tables
from gapwood.studies.sampler.mixing import parity_at_defaults
from gapwood.studies.sampler.sweeping import sweeping_bias

with logged(snakemake) as job:
    seed = job.params.seed
    tables = {
        "sweeping_bias": sweeping_bias(job.params.n_draws, seed),
        "parity": parity_at_defaults(job.params.parity_seeds, seed),
    }
    write_tables(tables, job.output)
