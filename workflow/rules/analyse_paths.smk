from gapwood.analysis.settings import CHAIN_JOBS, DEFAULT_FOLDS

STUDY = f"{RESULTS}/analyse/{{table}}"
STUDY_LOGS = f"{LOGS}/analyse/{{table}}"
STUDY_FILES = f"{REPORTS}/analyse/{{table}}"
ANALYSES = expand(f"{STUDY_FILES}/report.html", table=SETTINGS.analyse)


def entry(wildcards):
    return SETTINGS.analyse[wildcards.table]


def settings_of(*keys):
    return lambda wildcards: entry(wildcards).only(*keys)


def table_file(wildcards):
    file = entry(wildcards).file
    return own_file(Path(file).expanduser())(wildcards) if file else {}


def study_seed(step):
    return lambda wildcards: entry(wildcards).seed_of(step, SETTINGS.seed)


def study_fits(wildcards):
    """One folder with every fit, or with `split_jobs` one for each."""
    study, settings = STUDY.format(table=wildcards.table), entry(wildcards)
    if settings.split_jobs == "none":
        return [f"{study}/fits/all"]
    folds = [f"fold{k + 1}" for k in range(settings.folds or DEFAULT_FOLDS)]
    return [f"{study}/fits/{part}" for part in (*folds, "final")]


def study_chains(wildcards):
    chains = range(CHAIN_JOBS if entry(wildcards).split_jobs == "chains" else 0)
    return expand(rules.analyse_chain.output, chain=chains, **wildcards)


def table_needs(gigabytes, minutes):
    """Resources, with these amounts added for each 10 MB of the table as text."""

    def size(wildcards):
        path = Path(entry(wildcards).file or "").expanduser()
        packed = path.suffix.lower() not in (".csv", ".tsv", ".txt", ".arff")
        return path.stat().st_size * (5 if packed else 1) / 1e7 if path.is_file() else 0

    return {
        "mem_mb": lambda wildcards: round(1500 + 1000 * gigabytes * size(wildcards)),
        "runtime": lambda wildcards: round(20 + minutes * size(wildcards)),
    }


def half_the_cores(wildcards):
    """A cluster's job asks again, and then the cores are those that it was granted."""
    return workflow.cores if workflow.remote_exec else max(workflow.cores // 2, 1)
