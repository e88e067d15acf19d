from gapwood.studies.analyse.evidence import Evidence
from gapwood.studies.analyse.explained import Explained, WorkList
from gapwood.studies.analyse.prepared import Prepared
from gapwood.studies.analyse.reporting import write_results
from gapwood.studies.analyse.settings import Analysis
from gapwood.studies.jobs import logged
from gapwood.studies.provenance import provenance

with logged(snakemake) as job:
    data, settings = Prepared.read(job.input.prepared), Analysis(**job.params.settings)
    explained = Explained.read(job.input.explained)
    evidence = Evidence.of(data, explained, WorkList.read(job.input.information), settings)
    made = provenance(job, settings.for_showing())
    write_results(evidence, explained, job.input.fits, job.output, job.input.template, made)
