# The study of a user's own table. Only an entry's name is a wildcard. Paths and column names
# travel inside dicts of params, and each job gets just the settings that it depends on.

from gapwood.studies.analyse.settings import CHAIN_JOBS, DEFAULT_FOLDS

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
    """Not by the entry's name, so that the command and config.yaml give the same results."""

    def of(wildcards):
        own = entry(wildcards).seed
        return derive_seed(SETTINGS.seed if own is None else own, "analyse", step)

    return of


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
    return max(workflow.cores // 2, 1)


rule analyse:
    input:
        ANALYSES,


rule analyse_prepare:
    input:
        code=code("analyse_prepare"),
    output:
        directory(f"{STUDY}/prepared"),
    log:
        f"{STUDY_LOGS}/prepare.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **table_needs(0.4, 1),
    params:
        file=table_file,
        settings=lambda wildcards: entry(wildcards).for_preparing(),
        seed=study_seed("prepare"),
    script:
        "../scripts/analyse_prepare.py"


rule analyse_chain:
    input:
        prepared=rules.analyse_prepare.output[0],
        code=code("analyse_chain"),
    output:
        temp(f"{STUDY}/chains/{{part}}_{{chain}}.pickle"),
    log:
        f"{STUDY_LOGS}/chain_{{part}}_{{chain}}.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **table_needs(0.4, 20),
    params:
        settings=settings_of("model"),
        seed=study_seed("fit"),
    script:
        "../scripts/analyse_chain.py"


rule analyse_fit:
    input:
        prepared=rules.analyse_prepare.output[0],
        chains=study_chains,
        code=code("analyse_fit"),
    output:
        directory(f"{STUDY}/fits/{{part}}"),
    log:
        f"{STUDY_LOGS}/fit_{{part}}.log",
    wildcard_constraints:
        part=r"all|final|fold\d+",
    conda:
        "../../envs/main.yaml"
    threads: all_cores
    resources:
        **table_needs(0.6, 60),
    params:
        settings=settings_of("model"),
        seed=study_seed("fit"),
    script:
        "../scripts/analyse_fit.py"


rule analyse_explain:
    input:
        prepared=rules.analyse_prepare.output[0],
        fits=study_fits,
        code=code("analyse_explain"),
    output:
        directory(f"{STUDY}/explained"),
    log:
        f"{STUDY_LOGS}/explain.log",
    conda:
        "../../envs/main.yaml"
    threads: half_the_cores
    resources:
        **table_needs(0.4, 20),
    params:
        settings=settings_of("event", "level"),
        seed=study_seed("explain"),
    script:
        "../scripts/analyse_explain.py"


rule analyse_work_list:
    input:
        prepared=rules.analyse_prepare.output[0],
        fits=study_fits,
        code=code("analyse_work_list"),
    output:
        directory(f"{STUDY}/information"),
    log:
        f"{STUDY_LOGS}/work_list.log",
    conda:
        "../../envs/main.yaml"
    threads: half_the_cores
    resources:
        **table_needs(0.4, 20),
    params:
        settings=settings_of("file", "data", "target", "event", "costs", "prevalence"),
    script:
        "../scripts/analyse_work_list.py"


rule analyse_report:
    input:
        prepared=rules.analyse_prepare.output[0],
        fits=study_fits,
        explained=rules.analyse_explain.output[0],
        information=rules.analyse_work_list.output[0],
        template=template("analyse"),
        parts=[
            *map(template, ["parts", "provenance"]),
            *sorted((ROOT / "workflow" / "report").glob("analyse[_.]*")),
        ],
        code=code("analyse_report"),
    output:
        report=shown(f"{STUDY_FILES}/report.html", "analyse", "pages", "report"),
        predictions=f"{STUDY_FILES}/predictions.csv",
        work_list=f"{STUDY_FILES}/work_list.csv",
        model=f"{STUDY_FILES}/model.gapwood",
        findings=f"{STUDY}/findings.txt",
        tables=directory(f"{STUDY}/tables"),
    log:
        f"{STUDY_LOGS}/report.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **table_needs(0.4, 2),
    params:
        settings=lambda wildcards: entry(wildcards).model_dump(exclude_defaults=True),
    script:
        "../scripts/analyse_report.py"
