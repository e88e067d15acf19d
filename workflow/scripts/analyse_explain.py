from gapwood.analysis.explanation import explain_study
from gapwood.analysis.policy import watched_family
from gapwood.analysis.preparation import Prepared
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    settings = job.params.settings
    data = Prepared.read(job.input.prepared, settings["horizon"])
    family, _ = watched_family(data, settings["event"])
    explained = explain_study(data, job.input.fits, family, settings["level"], job.params.seed)
    explained.write(job.output[0])
