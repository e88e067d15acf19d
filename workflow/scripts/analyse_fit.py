from gapwood.studies.analyse.fitting import fit_parts
from gapwood.studies.analyse.prepared import Prepared
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    data, size = Prepared.read(job.input.prepared), job.params.settings["model"]
    fit_parts(data, job.wildcards.part, job.output[0], size, job.params.seed, job.input.chains)
