# Our models and their peers on the same folds of real tables, each counting its own CPU time.


rule leaderboard_ours:
    input:
        data=board_data,
        code=code("benchmark_ours"),
    output:
        f"{BOARD_RUNS}/{{table}}/ours.parquet",
    log:
        f"{LOGS}/benchmarks/{{table}}/ours.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=3, minutes=30),
    params:
        n_folds=MEASURED.folds,
        seed=seed("leaderboard", "{table}"),
    script:
        "../scripts/benchmark_ours.py"


rule leaderboard_peers:
    input:
        data=board_data,
        r=[rules.find_r.output[0], R_SCRIPTS / "benchmark_peers.R"],
        code=code("benchmark_peers"),
    output:
        f"{BOARD_RUNS}/{{table}}/peers.parquet",
    log:
        f"{LOGS}/benchmarks/{{table}}/peers.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=3, minutes=90),
    params:
        n_folds=MEASURED.folds,
        seed=seed("leaderboard", "{table}"),
    script:
        "../scripts/benchmark_peers.py"


rule leaderboard_tables:
    input:
        runs=expand(f"{BOARD_RUNS}/{{table}}/{{side}}.parquet", table=BOARD, side=SIDES),
        code=code("benchmark_standings"),
    output:
        **table_files("benchmarks", "leaderboard", "standings", "leaderboard_seconds"),
        **figure_files("benchmarks", "quality_and_time"),
    log:
        f"{LOGS}/benchmarks/standings.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=2),
    script:
        "../scripts/benchmark_standings.py"
