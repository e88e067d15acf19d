from gapwood.studies.analyse.information import rank_gaps
from gapwood.studies.analyse.prepared import Prepared
from gapwood.studies.analyse.settings import Analysis
from gapwood.studies.jobs import logged

with logged(snakemake) as job:
    data, settings = Prepared.read(job.input.prepared), Analysis(**job.params.settings)
    rank_gaps(data, job.input.fits, settings).write(job.output[0])
