# Paper 1's fits. Each leaves per-row predictions under results/trees/runs/, and uses one thread,
# but for the timings. The peers have rules of their own, so that an edit to the sampler spares them.


rule trees_firms:
    input:
        data=dataset(ROLES["firms"]),
        code=code("trees_firms"),
    output:
        labelled(ROLES["firms"]),
    log:
        f"{LOGS}/trees/firms.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    script:
        "../scripts/trees_firms.py"


rule trees_xor:
    input:
        code("trees_xor"),
    output:
        **records("xor", "predictions", "summary", "importance", "sizes", "traces"),
        model=f"{RUNS}/xor/model.pickle",
    log:
        f"{LOGS}/trees/xor.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 30)),
    params:
        runs=TREES.xor_runs.model_dump(),
        default=TREES.default.model_dump(),
        seed=seed("trees", "xor runs"),
    script:
        "../scripts/trees_xor.py"


rule trees_treatments:
    input:
        data=lambda wildcards: labelled(wildcards.data),
        code=code("trees_treatments"),
    output:
        **records("treatments/{data}", "predictions", "summary", "importance", "sizes"),
        **records("treatments/{data}", "traces", "convergence", "draws"),
        model=f"{RUNS}/treatments/{{data}}/model.pickle",
    log:
        f"{LOGS}/trees/treatments/{{data}}.log",
    priority: 1
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=15, full=(4, 240)),
    params:
        n_folds=TREES.folds,
        paper=TREES.paper.model_dump(),
        default=TREES.default.model_dump(),
        seed=seed("trees", "{data}"),
    script:
        "../scripts/trees_treatments.py"


rule trees_chains:
    input:
        data=lambda wildcards: labelled(wildcards.data),
        code=code("trees_chains"),
    output:
        **records("chains/{data}", "predictions", "repeats", "summary", "convergence"),
    log:
        f"{LOGS}/trees/chains/{{data}}.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(2, 120)),
    params:
        n_folds=TREES.folds,
        repeats=TREES.repeats,
        paper=lambda wildcards: TREES.paper.model_dump() if wildcards.data in FIRMS else None,
        seed=seed("trees", "{data}"),
    script:
        "../scripts/trees_chains.py"


rule trees_peers:
    input:
        data=lambda wildcards: labelled(wildcards.data),
        code=code("trees_peers"),
    output:
        **records("peers/{data}", "predictions"),
    log:
        f"{LOGS}/trees/peers/{{data}}.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(2, 60)),
    params:
        n_folds=TREES.folds,
        n_trees=TREES.forest_trees.compared,
        seed=seed("trees", "{data}"),
    script:
        "../scripts/trees_peers.py"


rule trees_search:
    input:
        data=lambda wildcards: labelled(wildcards.data),
        code=code("trees_search"),
    output:
        **records("search/{data}", "predictions", "trials", "summary"),
    log:
        f"{LOGS}/trees/search/{{data}}.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(2, 240)),
    params:
        n_folds=TREES.folds,
        inner_folds=TREES.search.folds,
        paper=TREES.paper.model_dump(),
        stages=TREES.search.model_dump(mode="json")["stages"],
        seed=seed("trees", "{data}"),
    script:
        "../scripts/trees_search.py"


rule trees_controlled:
    input:
        data=dataset("{data}"),
        masks=masks("{data}"),
        code=code("trees_controlled"),
    output:
        **records("controlled/{data}", "predictions", "tuned"),
    log:
        f"{LOGS}/trees/controlled/{{data}}.log",
    priority: 1
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=15, full=(4, 600)),
    params:
        n_folds=TREES.folds,
        paper=chain_length,
        default=TREES.default.model_dump(),
        tuning=TREES.controlled.tuning.model_dump(),
        seed=seed("trees", "controlled", "{data}"),
    script:
        "../scripts/trees_controlled.py"


rule trees_controlled_peers:
    input:
        data=dataset("{data}"),
        masks=masks("{data}"),
        code=code("trees_controlled_peers"),
    output:
        **records("controlled_peers/{data}", "predictions", "tuned"),
    log:
        f"{LOGS}/trees/controlled_peers/{{data}}.log",
    priority: 1
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=15, full=(4, 600)),
    params:
        n_folds=TREES.folds,
        n_trees=TREES.forest_trees.controlled,
        tuning_trees=TREES.forest_trees.tuning,
        tuning=TREES.controlled.tuning.model_dump(),
        seed=seed("trees", "controlled", "{data}"),
    script:
        "../scripts/trees_controlled_peers.py"


# It takes every core, so that no other job runs beside it.
rule trees_timing:
    input:
        data=[dataset(ROLES[role]) for role in BENCHMARKS],
        code=code("trees_timing"),
    output:
        **records("timing", "predictions", "timings"),
    log:
        f"{LOGS}/trees/timing.log",
    conda:
        "../../envs/main.yaml"
    threads: all_cores
    resources:
        **needs(gigabytes=2, minutes=15, full=(8, 240)),
    params:
        benchmarks=list(BENCHMARKS.values()),
        n_folds=TREES.folds,
        n_trees=TREES.forest_trees.timed,
        default=TREES.default.model_dump(),
        seed=seed("trees", "timing"),
    script:
        "../scripts/trees_timing.py"
