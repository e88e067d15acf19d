# Paper 2's tables, figures, scoreboard and section of the report, all made from files on disk.

FOREST_FITS = [
    *(forest_records(f"grid/{part}") for part in GRID_PARTS),
    *(forest_records(f"wide/{name}") for name in WIDE),
]


rule forest_tables:
    input:
        predictions=[run["predictions"] for run in FOREST_FITS],
        fits=[run["fits"] for run in FOREST_FITS],
        table1=rules.forest_traces.output.table1,
        theory=rules.forest_theory.output,
        code=code("forest_tables"),
    output:
        **table_files("forest", *(f"table{number}" for number in range(1, 8))),
        **table_files("forest", "folds", "scores", "summary", "contrasts", "coverage"),
        **table_files("forest", "overview", "recovery", "wide", "theory", "theory_slopes"),
        **table_files("forest", "speed", "default_cells", "wide_overview"),
    log:
        f"{LOGS}/forest/tables.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 20)),
    script:
        "../scripts/forest_tables.py"


rule forest_figures:
    input:
        traces=rules.forest_traces.output.traces,
        folds=rules.forest_tables.output.folds,
        theory=rules.forest_tables.output.theory,
        default_cells=rules.forest_tables.output.default_cells,
        code=code("forest_figures"),
    output:
        **figure_files("forest", *(f"figure{number}" for number in range(1, 11))),
        **figure_files("forest", "theory", "default_cells"),
    log:
        f"{LOGS}/forest/figures.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    script:
        "../scripts/forest_figures.py"


rule forest_scoreboard:
    input:
        tables=rules.forest_tables.output,
        printed=ROOT / "data" / "printed.yaml",
        code=code("forest_scoreboard"),
    output:
        **table_files("forest", "scoreboard", "theses"),
    log:
        f"{LOGS}/forest/scoreboard.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        n_rows=FOREST.n_rows,
        n_columns=FOREST.n_columns,
    script:
        "../scripts/forest_scoreboard.py"


rule forest_section:
    input:
        tables=rules.forest_tables.output,
        figures=rules.forest_figures.output,
        template=template("forest"),
        parts=template("parts"),
        code=code("forest_section"),
    output:
        f"{RESULTS}/forest/section.json",
    log:
        f"{LOGS}/forest/section.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        settings=FOREST.model_dump(),
        left_out=[WIDE_SOURCES[name].contents.title for name in WIDE_LEFT_OUT],
        credits=[source.credit_line for name, source in WIDE_SOURCES.items() if name in WIDE],
    script:
        "../scripts/forest_section.py"
