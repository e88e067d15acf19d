# Paper 2's fits. Each fit uses one thread and leaves its records in results/forest/runs/.


rule forest_grid:
    input:
        code("forest_grid"),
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
        cells=lambda wildcards: GRID_PARTS[wildcards.part],
        tables=FOREST.model_dump(include={"n_rows", "n_columns", "folds", "fresh"})
        | {"gaps": FOREST_GAPS},
        models=FOREST.models.model_dump(),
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
        gap_columns=FOREST.wide.gap_columns,
        models=FOREST.models.model_dump(),
        n_folds=FOREST.wide.folds,
        seed=seed("forest", "wide"),
    script:
        "../scripts/forest_wide.py"


rule forest_traces:
    input:
        code("forest_traces"),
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
        n_rows=FOREST.n_rows,
        n_columns=FOREST.n_columns,
        rates=FOREST.gaps.rates,
        gaps=FOREST_GAPS,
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
