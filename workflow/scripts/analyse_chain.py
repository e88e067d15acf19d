from gapwood.analysis.fitting import sample_chains
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.settings import CHAIN_JOBS
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    data, size = Prepared.read(job.input.prepared), job.params.settings["model"]
    share = int(job.wildcards.chain), CHAIN_JOBS
    sample_chains(data, job.wildcards.part, *share, job.output[0], size, job.params.seed)
