# Our stacks on the tables of TabArena-Lite: among the published results, and with hidden cells
# beside peers that get the same CPU time.


include: "arena_paths.smk"


rule arena_ours:
    input:
        code=code("arena_ours"),
    output:
        f"{ARENA_RUN}/{{effort}}.parquet",
    log:
        f"{ARENA_LOG}/{{effort}}.log",
    wildcard_constraints:
        effort="default|high",
        gaps="none|mcar|mnar",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=4, minutes=120),
    params:
        **arena_task(),
    script:
        "../scripts/arena_ours.py"


# Under --sdm conda this finds the Python of envs/automl.yaml, which the next jobs then call.
rule find_automl_peers:
    output:
        f"{RESULTS}/arena/automl_peers.txt",
    log:
        f"{LOGS}/arena/automl_peers.log",
    conda:
        "../../envs/automl.yaml"
    resources:
        **needs(),
    params:
        python=lambda wildcards: ARENA.python,
        check="import autogluon.tabular, catboost, lightgbm, torch, xgboost",
    shell:
        "({params.python:q} -c {params.check:q} > {log:q} 2>&1"
        " && command -v {params.python:q} || true) > {output:q}"


rule arena_peer:
    input:
        ours=f"{ARENA_RUN}/default.parquet",
        python=rules.find_automl_peers.output[0],
        program=R_SCRIPTS / "automl_peers.py",
        code=code("arena_peer"),
    output:
        f"{ARENA_RUN}/{{peer}}.parquet",
    log:
        f"{ARENA_LOG}/{{peer}}.log",
    wildcard_constraints:
        peer="|".join(arena_settings.PEERS),
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=3, minutes=30),
    params:
        **arena_task(),
    script:
        "../scripts/arena_peer.py"


rule arena_standings:
    input:
        runs=arena_runs,
        code=code("arena_standings"),
    output:
        **table_files("arena", "standings", "scores", "weights"),
        **figure_files("arena", "rank_and_time"),
    log:
        f"{LOGS}/arena/standings.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        published=arena_file(arena_settings.PUBLISHED),
    script:
        "../scripts/arena_standings.py"


rule arena_gaps:
    input:
        unpack(arena_gap_runs),
        code=code("arena_gaps"),
    output:
        **table_files("arena", "gap_standings", "gaps"),
    log:
        f"{LOGS}/arena/gaps.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    script:
        "../scripts/arena_gaps.py"


rule arena_page:
    input:
        results=arena_results,
        section=template("arena"),
        page=template("arena_page"),
        parts=PAGE_PARTS,
        code=code("arena_page"),
    output:
        section=f"{RESULTS}/arena/section.json",
        page=shown(f"{REPORTS}/arena.html", "arena", "pages", "arena"),
    log:
        f"{LOGS}/arena/page.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        credits=arena_file(arena_settings.CREDITS),
        scale=SETTINGS.scale,
        settings=ARENA.model_dump(exclude={"python"}),
    script:
        "../scripts/arena_page.py"
