from gapwood.analysis.information import rank_gaps
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.settings import Analysis
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    settings = Analysis(**job.params.settings)
    data = Prepared.read(job.input.prepared, settings.horizon)
    rank_gaps(data, job.input.fits, settings).write(job.output[0])
