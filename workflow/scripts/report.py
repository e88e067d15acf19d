from gapwood.pipeline.jobs import logged
from gapwood.pipeline.provenance import provenance
from gapwood.pipeline.tables import read_result, write_table
from gapwood.studies.report import paper_results, write_report
from gapwood.studies.theses import theses_table

with logged(snakemake) as job:
    settings, papers = job.params.settings, job.params.papers
    effects = list(map(read_result, job.input.theses))
    write_table(theses_table(dict(zip(papers.values(), effects, strict=True))), job.output.theses)
    boards = map(read_result, job.input.boards)
    write_report(
        job.output.page,
        job.input.template,
        dict(zip(job.params.studies, job.input.sections, strict=True)),
        papers=list(map(paper_results, papers, papers.values(), effects, boards)),
        scale=settings["scale"],
        seed=settings["seed"],
        made=provenance(job, settings),
    )
