from pathlib import Path

from gapwood.pipeline.crossfit import Records
from gapwood.pipeline.jobs import logged
from gapwood.studies.forest.grid import run_grid
from gapwood.studies.forest.names import NO_GAPS
from gapwood.studies.masks import read_masked

with logged(snakemake) as job:
    records, settings = Records(), dict(job.params.items())
    wanted = settings.pop("conditions")
    for table, masks in zip(job.input.data, job.input.masks, strict=True):
        data, masked = read_masked(table, masks)
        conditions = [entry for entry in [(*NO_GAPS, data), *masked] if entry[:2] in wanted]
        run_grid(records, data, conditions, name=Path(table).stem, **settings)
    records.write(job.output)
