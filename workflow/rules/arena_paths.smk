from gapwood.benchmarks.arena import settings as arena_settings

ARENA = MEASURED.arena
ARENA_FOLDER = arena_settings.find_folder(SETTINGS.data_dir)
ARENA_RUN = f"{RESULTS}/arena/runs/{{table}}/{{gaps}}"
ARENA_LOG = f"{LOGS}/arena/{{table}}/{{gaps}}"


def arena_file(name):
    """A param for a file of the arena's folder. `name` may hold {wildcards}."""
    return lambda wildcards: own_file(ARENA_FOLDER / name.format(**wildcards))(wildcards)


def arena_task():
    """The params that give every entrant the same rows with the same gaps."""
    return {
        "table": arena_file("{table}.parquet"),
        "rate": lambda wildcards: 0 if wildcards.gaps == "none" else ARENA.gap_rate,
        "gap_seed": seed("arena", "gaps", "{table}", "{gaps}"),
        "seed": seed("arena", "{table}"),
    }


def arena_runs(wildcards):
    tables = ARENA.chosen(SETTINGS.data_dir)[0]
    return expand(rules.arena_ours.output, effort=ARENA.efforts, table=tables, gaps="none")


def arena_gap_runs(wildcards):
    cases = {"gaps": ARENA.gaps, "table": ARENA.chosen(SETTINGS.data_dir)[1]}
    return {
        "ours": expand(rules.arena_ours.output, **cases, effort="default"),
        "peers": expand(rules.arena_peer.output, **cases, peer=arena_settings.PEERS),
    }


def arena_results(wildcards):
    with_gaps = ARENA.chosen(SETTINGS.data_dir)[1]
    return [
        *(rules.arena_standings.output if ARENA.efforts else []),
        *(rules.arena_gaps.output if with_gaps else []),
    ]
