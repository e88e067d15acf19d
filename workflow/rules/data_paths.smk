from gapwood.datasets.catalogue import find_copy, read_catalogue
from gapwood.datasets.loaders import BUNDLED, CATALOGUED

SOURCES = read_catalogue(SETTINGS.catalogue)
ARCHIVES = {source.archive: source for source in SOURCES.values()}


def dataset(name):
    return f"{RESULTS}/data/{name}.parquet"


def masks(name):
    return f"{RESULTS}/masks/{name}.parquet"


def source_of(wildcards):
    return SOURCES[CATALOGUED[wildcards.data].source]


def source_file(wildcards):
    """The copy in data_dir if there is a data_dir, so that nothing is then downloaded."""
    if wildcards.data not in CATALOGUED:
        return []
    if SETTINGS.data_dir is None:
        return f"data/raw/{source_of(wildcards).archive}"
    return find_copy(source_of(wildcards), SETTINGS.data_dir)


def recipe(wildcards):
    if wildcards.data in SETTINGS.generated:
        return SETTINGS.generated[wildcards.data].model_dump()
    return source_of(wildcards).model_dump() if wildcards.data in CATALOGUED else {}
