from gapwood.analysis.collecting import WorkList
from gapwood.analysis.explanation import Explained
from gapwood.analysis.preparation import Prepared
from gapwood.analysis.report.evidence import Evidence
from gapwood.analysis.report.results import write_results
from gapwood.analysis.settings import Analysis
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.provenance import provenance

with logged(snakemake) as job:
    settings = Analysis(**job.params.settings)
    data = Prepared.read(job.input.prepared, settings.horizon)
    explained = Explained.read(job.input.explained)
    evidence = Evidence.of(data, explained, WorkList.read(job.input.information), settings)
    made = provenance(job, settings.for_showing())
    write_results(evidence, explained, job.input.fits, job.output, made)
