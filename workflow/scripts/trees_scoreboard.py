from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_results, write_table
from gapwood.studies.scoreboard import read_printed, scoreboard
from gapwood.studies.theses import effects_table
from gapwood.studies.trees.findings import measures
from gapwood.studies.trees.theses import theses

with logged(snakemake) as job:
    played = {
        role: (name, Dataset.read(path).label)
        for (role, name), path in zip(job.params.roles.items(), job.input.data, strict=True)
    }
    tables = read_results(job.input.tables)
    write_table(effects_table(theses(tables, played)), job.output.theses)
    ours = measures(tables, played)
    write_table(scoreboard(read_printed(job.input.printed, "trees"), ours), job.output.scoreboard)
