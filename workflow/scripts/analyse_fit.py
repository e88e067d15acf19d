from gapwood.analysis.fitting import fit_parts
from gapwood.analysis.preparation import Prepared
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    data, size = Prepared.read(job.input.prepared), job.params.settings["model"]
    fit_parts(data, job.wildcards.part, job.output[0], size, job.params.seed, job.input.chains)
