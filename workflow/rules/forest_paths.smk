from gapwood.studies.forest.names import DESIGNS, MECHANISMS, NO_GAPS, STANDARDISED

FOREST = SETTINGS.forest
FOREST_RUNS = f"{RESULTS}/forest/runs"
CONDITIONS = [NO_GAPS, *((name, rate) for name in MECHANISMS for rate in FOREST.gaps.rates)]
# Each job of the grid, with its designs and its conditions.
GRID_PARTS = {"all": (DESIGNS, CONDITIONS)}
if FOREST.split_jobs:
    GRID_PARTS = {
        f"{design}_{name}_{rate:g}": ([design], [(name, rate)])
        for design in DESIGNS
        for name, rate in CONDITIONS
    }
# A table that cannot be downloaded needs a data_dir. The report names any that it lacks.
WIDE_SOURCES = {
    name: SOURCES[CATALOGUED[name].source] for name in FOREST.wide.data if name in CATALOGUED
}
WIDE_LEFT_OUT = [
    name for name in WIDE_SOURCES if WIDE_SOURCES[name].by_hand and not SETTINGS.data_dir
]
WIDE = [name for name in FOREST.wide.data if name not in WIDE_LEFT_OUT]


def forest_records(run):
    return {name: f"{FOREST_RUNS}/{run}/{name}.parquet" for name in ("predictions", "fits")}


def of_designs(folder, designs):
    return [f"{FOREST_RUNS}/{folder}/{design}.parquet" for design in designs]
