from gapwood.studies.analyse.fitting import sample_chains
from gapwood.studies.analyse.prepared import Prepared
from gapwood.studies.analyse.settings import CHAIN_JOBS
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    data, size = Prepared.read(job.input.prepared), job.params.settings["model"]
    share = int(job.wildcards.chain), CHAIN_JOBS
    sample_chains(data, job.wildcards.part, *share, job.output[0], size, job.params.seed)
