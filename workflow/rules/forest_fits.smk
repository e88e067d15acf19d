# Paper 2's data and fits. Each fit uses one thread and leaves its records in results/forest/runs/.


rule forest_designs:
    input:
        code("forest_designs"),
    output:
        data=of_designs("data", DESIGNS),
        masks=of_designs("masks", DESIGNS),
    log:
        f"{LOGS}/forest/designs.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        n_rows=FOREST.n_rows,
        n_columns=FOREST.n_columns,
        gaps=FOREST.gaps.model_dump(),
        seed=seed("forest", "designs"),
    script:
        "../scripts/forest_designs.py"


rule forest_grid:
    input:
        data=lambda wildcards: of_designs("data", GRID_PARTS[wildcards.part][0]),
        masks=lambda wildcards: of_designs("masks", GRID_PARTS[wildcards.part][0]),
        code=code("forest_grid"),
    output:
        **forest_records("grid/{part}"),
    log:
        f"{LOGS}/forest/grid/{{part}}.log",
    priority: 1
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=20, full=(2, 240)),
    params:
        conditions=lambda wildcards: GRID_PARTS[wildcards.part][1],
        models=FOREST.models.model_dump(),
        n_folds=FOREST.folds,
        seed=seed("forest", "grid"),
    script:
        "../scripts/forest_grid.py"


rule forest_wide:
    input:
        data=dataset("{data}"),
        code=code("forest_wide"),
    output:
        **forest_records("wide/{data}"),
    log:
        f"{LOGS}/forest/wide/{{data}}.log",
    priority: 2
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(4, 240)),
    params:
        rates=FOREST.wide.gap_rates,
        models=FOREST.models.model_dump(),
        n_folds=FOREST.wide.folds,
        seed=seed("forest", "wide"),
    script:
        "../scripts/forest_wide.py"


rule forest_traces:
    input:
        data=of_designs("data", [STANDARDISED])[0],
        masks=of_designs("masks", [STANDARDISED])[0],
        code=code("forest_traces"),
    output:
        traces=f"{FOREST_RUNS}/traces/traces.parquet",
        table1=f"{FOREST_RUNS}/traces/table1.parquet",
    log:
        f"{LOGS}/forest/traces.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(4, 120)),
    params:
        forest=FOREST.traced.model_dump(),
        seed=seed("forest", "traces"),
    script:
        "../scripts/forest_traces.py"


rule forest_theory:
    input:
        code("forest_theory"),
    output:
        f"{FOREST_RUNS}/theory.parquet",
    log:
        f"{LOGS}/forest/theory.log",
    priority: 2
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(2, 120)),
    params:
        **FOREST.theory.model_dump(),
        seed=seed("forest", "theory"),
    script:
        "../scripts/forest_theory.py"
