from gapwood.studies.analyse.explaining import explain_study
from gapwood.studies.analyse.policy import choose_event
from gapwood.studies.analyse.prepared import Prepared
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    data, settings = Prepared.read(job.input.prepared), job.params.settings
    event, _ = choose_event(data, settings["event"])
    explained = explain_study(data, job.input.fits, event, settings["level"], job.params.seed)
    explained.write(job.output[0])
