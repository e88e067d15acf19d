from contextlib import suppress

from gapwood.studies.forest.names import DESIGNS, MECHANISMS, NO_GAPS

FOREST = SETTINGS.forest
FOREST_RUNS = f"{RESULTS}/forest/runs"
FOREST_GAPS = FOREST.gaps.model_dump(exclude={"rates"})
CONDITIONS = [NO_GAPS, *((name, rate) for name in MECHANISMS for rate in FOREST.gaps.rates)]
# Each job of the grid, with its cells.
GRID_PARTS = {}
for design in DESIGNS:
    for condition in CONDITIONS:
        part = f"{design}_{condition[0]}" if FOREST.split_jobs else "all"
        GRID_PARTS.setdefault(part, []).append((design, condition))


def at_hand(source):
    with suppress(FileNotFoundError):
        return not source.by_hand or find_copy(source, SETTINGS.data_dir or COPIES)


# The report names any table that has neither a download nor a copy.
WIDE_SOURCES = {
    name: SOURCES[CATALOGUED[name].source] for name in FOREST.wide.data if name in CATALOGUED
}
WIDE_LEFT_OUT = [name for name, source in WIDE_SOURCES.items() if not at_hand(source)]
WIDE = [name for name in FOREST.wide.data if name not in WIDE_LEFT_OUT]


def forest_records(run):
    return {name: f"{FOREST_RUNS}/{run}/{name}.parquet" for name in ("predictions", "fits")}
