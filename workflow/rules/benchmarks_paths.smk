from gapwood.datasets.leaderboard import PREPARED, RECIPES

MEASURED = SETTINGS.benchmarks
R_SCRIPTS = ROOT / "workflow" / "scripts"


def is_at_hand(name):
    if name not in CATALOGUED:
        return True
    downloadable = SETTINGS.scale == "full" and not SOURCES[CATALOGUED[name].source].by_hand
    return bool(SETTINGS.data_dir) or downloadable


# Each table's data sets, in the order that workflow/scripts/benchmark_run.py takes them.
BENCHMARK_DATA = {
    "proposals": [ROLES["credit"]],
    "cores": [ROLES["credit"]],
    "collecting": [],
    "explaining": list(filter(is_at_hand, ["credit_data", "hmeq"])),
    "explaining_columns": [],
    "monotone": list(filter(is_at_hand, ["hmeq", "credit_data", "credit"])),
    "long_tables": [],
    "wide_regression": [],
    "coverage": [],
    "imputation": ["credit_data"],
    "imputation_rows": [],
    "imputation_cox": [],
    "imputation_clusters": [],
}
ALONE = {"proposals", "cores", "long_tables"}
BOARD = [name for name in MEASURED.tables or [*PREPARED, *RECIPES] if is_at_hand(name)]
BOARD_RUNS = f"{RESULTS}/benchmarks/runs"
SIDES = ["ours", "peers"]


def board_data(wildcards):
    return [dataset(wildcards.table)] if wildcards.table in PREPARED else []
