# Speed and quality beside the peers. Jobs that read the wall clock, or that time fractions of a
# second, take all cores so that nothing runs beside them. The others count their own CPU time.


include: "benchmarks_paths.smk"


# Under --sdm conda this finds the Rscript of envs/r.yaml, which the timed Python jobs then call.
rule find_r:
    output:
        f"{RESULTS}/benchmarks/rscript.txt",
    log:
        f"{LOGS}/benchmarks/rscript.log",
    conda:
        "../../envs/r.yaml"
    resources:
        **needs(),
    params:
        rscript=lambda wildcards: MEASURED.rscript,
        check="library(dbarts); library(BART); library(mice); library(jomo); library(pan)",
    shell:
        "({params.rscript:q} -e {params.check:q} > {log:q} 2>&1"
        " && command -v {params.rscript:q} || true) > {output:q}"


rule benchmark_run:
    input:
        data=lambda wildcards: [dataset(name) for name in BENCHMARK_DATA[wildcards.table]],
        rscript=rules.find_r.output[0],
        r_peers=R_SCRIPTS / "benchmark_peers.R",
        r_mice=R_SCRIPTS / "imputation_mice.R",
        code=code("benchmark_run"),
    output:
        csv=f"{RESULTS}/benchmarks/{{table}}.csv",
        tex=f"{RESULTS}/benchmarks/{{table}}.tex",
    log:
        f"{LOGS}/benchmarks/{{table}}.log",
    wildcard_constraints:
        table="|".join(BENCHMARK_DATA),
    conda:
        "../../envs/main.yaml"
    threads: lambda wildcards: workflow.cores if wildcards.table in ALONE else 1
    resources:
        **needs(gigabytes=4, minutes=120, full=(16, 720)),
    params:
        **MEASURED.model_dump(include={"folds", "seeds", "long_rows"}),
        seed=seed("benchmarks", "{table}"),
    script:
        "../scripts/benchmark_run.py"


include: "leaderboard.smk"
include: "survey.smk"
include: "intervals.smk"
include: "outcomes.smk"
include: "survival.smk"
include: "arena.smk"


rule benchmark_page:
    input:
        tables=[
            *expand(rules.benchmark_run.output.csv, table=BENCHMARK_DATA),
            *rules.leaderboard_tables.output,
            *rules.survey_tables.output,
            *rules.survey_processes.output,
            *rules.mic.input,
            *expand(rules.intervals_simulate.output.csv, table=INTERVAL_TABLES),
            *rules.outcomes_quality.output,
            *rules.survival_quality.output,
            *rules.survival_speed.output,
            *rules.survival_bands.output,
        ],
        arena=[rules.arena_page.output.section] if ARENA_FOLDER else [],
        figure=rules.leaderboard_tables.output.quality_and_time,
        template=template("benchmarks"),
        parts=[
            *PAGE_PARTS,
            template("intervals"),
            template("outcomes"),
            template("survival"),
        ],
        code=code("benchmark_page"),
    output:
        shown(f"{REPORTS}/benchmarks.html", "benchmarks", "pages", "benchmarks"),
    log:
        f"{LOGS}/benchmarks/page.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        scale=SETTINGS.scale,
        settings=MEASURED.model_dump(exclude={"rscript": True, "arena": {"python"}}),
    script:
        "../scripts/benchmark_page.py"
