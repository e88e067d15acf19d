from gapwood.datasets.catalogue import find_copy, read_catalogue
from gapwood.datasets.loaders import BUNDLED, CATALOGUED

SOURCES = read_catalogue(SETTINGS.catalogue)
ARCHIVES = {source.archive: source for source in SOURCES.values()}
COPIES = "data/raw"
# Apart from the user's own copies, since Snakemake deletes an output that it thinks is stale.
DOWNLOADS = f"{COPIES}/downloaded"


def dataset(name):
    return f"{RESULTS}/data/{name}.parquet"


def masks(name):
    return f"{RESULTS}/masks/{name}.parquet"


def source_of(wildcards):
    return SOURCES[CATALOGUED[wildcards.data].source]


def source_file(wildcards):
    """A local copy, or else a download. With a data_dir, nothing is ever downloaded."""
    if wildcards.data not in CATALOGUED:
        return []
    try:
        return find_copy(source_of(wildcards), SETTINGS.data_dir or COPIES)
    except FileNotFoundError:
        if SETTINGS.data_dir:
            raise
        return f"{DOWNLOADS}/{source_of(wildcards).archive}"


def recipe(wildcards):
    if wildcards.data in SETTINGS.generated:
        return SETTINGS.generated[wildcards.data].model_dump()
    return source_of(wildcards).model_dump() if wildcards.data in CATALOGUED else {}
