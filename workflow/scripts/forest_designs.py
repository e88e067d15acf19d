from gapwood.pipeline.jobs import logged
from gapwood.pipeline.seeds import derive_seed
from gapwood.studies.forest.designs import paper_masks, simulate
from gapwood.studies.forest.names import DESIGNS

with logged(snakemake) as job:
    for design, table, masks in zip(DESIGNS, job.output.data, job.output.masks, strict=True):
        seed = derive_seed(job.params.seed, design)
        data = simulate(design, job.params.n_rows, job.params.n_columns, seed)
        data.write(table)
        paper_masks(data.X, seed=seed, **job.params.gaps).to_parquet(masks)
