from gapwood.datasets.dataset import Dataset
from gapwood.pipeline.jobs import logged
from gapwood.pipeline.tables import read_results, write_table
from gapwood.studies.scoreboard import read_printed, scoreboard
from gapwood.studies.trees.findings import measures

with logged(snakemake) as job:
    played = {
        role: (name, Dataset.read(path).label)
        for (role, name), path in zip(job.params.roles.items(), job.input.data, strict=True)
    }
    ours = measures(read_results(job.input.tables), played)
    write_table(scoreboard(read_printed(job.input.printed, "trees"), ours), job.output.scoreboard)
