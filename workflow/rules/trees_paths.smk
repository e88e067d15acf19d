TREES = SETTINGS.trees
ROLES = TREES.data.model_dump()
FIRMS = [ROLES["liquidity"], ROLES["firms"]]
COMPARED = list(dict.fromkeys(FIRMS + TREES.also_compared))
REPEATED = [ROLES["xor"], *FIRMS]
CONTROLLED = {ROLES[role]: role for role in TREES.controlled.roles}
BENCHMARKS = TREES.benchmarks.model_dump()
RUNS = f"{RESULTS}/trees/runs"


def labelled(name):
    """A data set's file. The one that plays the firms says so in its label."""
    return f"{RUNS}/firms/{name}.parquet" if name == ROLES["firms"] else dataset(name)


def records(run, *names):
    return {name: f"{RUNS}/{run}/{name}.parquet" for name in names}


def chain_length(wildcards):
    """Table 3's, for the data set of this part."""
    benchmark = BENCHMARKS[CONTROLLED[wildcards.data].removesuffix("_no_time")]
    return {name: benchmark[name] for name in ("n_burn", "n_draws", "thin")}


def gathered(runs, name, datasets):
    """One kind of record, from these kinds of run on each data set."""
    return [f"{RUNS}/{run}/{data}/{name}.parquet" for data in datasets for run in runs.split()]
