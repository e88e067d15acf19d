# Paper 1's tables, figures, scoreboard and section of the report, all made from files on disk.


rule trees_comparison_tables:
    input:
        predictions=gathered("chains", "predictions", FIRMS)
        + gathered("treatments peers", "predictions", COMPARED),
        importance=gathered("treatments", "importance", COMPARED),
        summary=gathered("treatments", "summary", COMPARED),
        convergence=gathered("treatments", "convergence", COMPARED),
        firms=[labelled(name) for name in FIRMS],
        code=code("trees_comparison_tables"),
    output:
        **table_files("trees", "scores", "table1", "table2", "sweep", "sampler"),
        **table_files("trees", "calibration", "calibration_bins", "importance", "indicators"),
    log:
        f"{LOGS}/trees/comparison_tables.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(4, 60)),
    params:
        resamples=TREES.resamples,
    script:
        "../scripts/trees_comparison_tables.py"


rule trees_chain_tables:
    input:
        repeats=gathered("chains", "repeats", REPEATED),
        summary=gathered("chains", "summary", REPEATED),
        convergence=gathered("chains", "convergence", REPEATED),
        code=code("trees_chain_tables"),
    output:
        **table_files("trees", "repeated", "sweeping"),
    log:
        f"{LOGS}/trees/chain_tables.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(4, 30)),
    script:
        "../scripts/trees_chain_tables.py"


rule trees_triage_tables:
    input:
        predictions=gathered("treatments", "predictions", FIRMS),
        code=code("trees_triage_tables"),
    output:
        **table_files("trees", "table4", "triage", "savings"),
    log:
        f"{LOGS}/trees/triage_tables.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 20)),
    params:
        **TREES.triage.model_dump(),
    script:
        "../scripts/trees_triage_tables.py"


rule trees_controlled_tables:
    input:
        predictions=gathered("controlled controlled_peers", "predictions", CONTROLLED),
        tuned=gathered("controlled controlled_peers", "tuned", CONTROLLED),
        code=code("trees_controlled_tables"),
    output:
        **table_files("trees", "controlled", "controlled_tests", "controlled_summary"),
        **table_files("trees", "controlled_means", "tuned"),
    log:
        f"{LOGS}/trees/controlled_tables.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(8, 120)),
    params:
        resamples=TREES.resamples,
    script:
        "../scripts/trees_controlled_tables.py"


rule trees_sampler_tables:
    input:
        xor=list(records("xor", "predictions", "summary", "importance", "sizes").values()),
        timing=list(records("timing", "timings", "predictions").values()),
        trials=gathered("search", "trials", FIRMS),
        summary=gathered("search", "summary", FIRMS),
        searched=gathered("search", "predictions", FIRMS),
        compared=gathered("treatments peers", "predictions", FIRMS),
        code=code("trees_sampler_tables"),
    output:
        **table_files("trees", "xor", "table3", "search", "searched"),
    log:
        f"{LOGS}/trees/sampler_tables.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(4, 30)),
    script:
        "../scripts/trees_sampler_tables.py"


rule trees_sampler_figures:
    input:
        xor_traces=rules.trees_xor.output.traces,
        xor_sizes=rules.trees_xor.output.sizes,
        traces=gathered("treatments", "traces", FIRMS),
        sizes=gathered("treatments", "sizes", FIRMS),
        draws=gathered("treatments", "draws", FIRMS),
        code=code("trees_sampler_figures"),
    output:
        **figure_files("trees", "figure1", "figure2", "figure3", "figure7"),
    log:
        f"{LOGS}/trees/sampler_figures.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 10)),
    script:
        "../scripts/trees_sampler_figures.py"


rule trees_score_figures:
    input:
        predictions=gathered("treatments", "predictions", FIRMS),
        scores=rules.trees_comparison_tables.output.scores,
        importance=rules.trees_comparison_tables.output.importance,
        indicators=rules.trees_comparison_tables.output.indicators,
        calibration=rules.trees_comparison_tables.output.calibration,
        bins=rules.trees_comparison_tables.output.calibration_bins,
        code=code("trees_score_figures"),
    output:
        **figure_files("trees", "figure4", "figure5", "figure6", "scores"),
    log:
        f"{LOGS}/trees/score_figures.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 10)),
    script:
        "../scripts/trees_score_figures.py"


rule trees_study_figures:
    input:
        controlled=rules.trees_controlled_tables.output.controlled,
        search=rules.trees_sampler_tables.output.search,
        code=code("trees_study_figures"),
    output:
        **figure_files("trees", "controlled", "search"),
    log:
        f"{LOGS}/trees/study_figures.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    script:
        "../scripts/trees_study_figures.py"


DRAWN = {"xor": rules.trees_xor.output.model} | {
    name: f"{RUNS}/treatments/{name}/model.pickle"
    for name in dict.fromkeys(["credit_data", ROLES["firms"]])
    if name in COMPARED
}


rule trees_drawings:
    input:
        **DRAWN,
        code=code("trees_drawings"),
    output:
        **figure_files("trees", *(f"tree_{name}" for name in DRAWN)),
        **{f"rules_{name}": f"{RESULTS}/trees/rules_{name}.txt" for name in DRAWN},
    log:
        f"{LOGS}/trees/drawings.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 10)),
    params:
        names=list(DRAWN),
    script:
        "../scripts/trees_drawings.py"


TREE_TABLES = [
    *rules.trees_comparison_tables.output,
    *rules.trees_chain_tables.output,
    *rules.trees_triage_tables.output,
    *rules.trees_controlled_tables.output,
    *rules.trees_sampler_tables.output,
]
TREE_FIGURES = [
    *rules.trees_sampler_figures.output,
    *rules.trees_score_figures.output,
    *rules.trees_study_figures.output,
    *rules.trees_drawings.output,
]
PLAYED = {role: ROLES[role] for role in ("firms", *BENCHMARKS, *TREES.controlled.roles)}


rule trees_scoreboard:
    input:
        tables=TREE_TABLES,
        data=[labelled(name) for name in PLAYED.values()],
        printed=ROOT / "data" / "printed.yaml",
        code=code("trees_scoreboard"),
    output:
        **table_files("trees", "scoreboard", "theses"),
    log:
        f"{LOGS}/trees/scoreboard.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        roles=PLAYED,
    script:
        "../scripts/trees_scoreboard.py"


rule trees_section:
    input:
        tables=[*TREE_TABLES, rules.trees_scoreboard.output.theses],
        figures=TREE_FIGURES,
        template=template("trees"),
        parts=[template("parts"), template("scoreboard")],
        code=code("trees_section"),
    output:
        f"{RESULTS}/trees/section.json",
    log:
        f"{LOGS}/trees/section.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        settings=TREES.model_dump(mode="json"),
        masks=SETTINGS.masks.model_dump(),
        drawn=list(DRAWN),
        credits=[
            source.credit_line
            for name, source in SOURCES.items()
            if name
            in {
                CATALOGUED[data].source for data in {*PLAYED.values(), *COMPARED} & set(CATALOGUED)
            }
        ],
    script:
        "../scripts/trees_section.py"
