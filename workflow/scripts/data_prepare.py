from gapwood.datasets.catalogue import Source
from gapwood.datasets.loaders import generate_dataset, load_copy, load_dataset
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job:
    recipe = job.params.recipe
    if "generator" in recipe:
        data = generate_dataset(**recipe, seed=job.params.seed)
    elif recipe:
        data = load_copy(job.wildcards.data, job.input.file, Source(**recipe))
    else:
        data = load_dataset(job.wildcards.data)
    data.write(job.output[0])
