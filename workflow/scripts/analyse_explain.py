from gapwood.analysis.explaining import explain_study
from gapwood.analysis.policy import choose_event
from gapwood.analysis.prepared import Prepared
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    data, settings = Prepared.read(job.input.prepared), job.params.settings
    event, _ = choose_event(data, settings["event"])
    explained = explain_study(data, job.input.fits, event, settings["level"], job.params.seed)
    explained.write(job.output[0])
