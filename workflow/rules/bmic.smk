# Paper 3. One job fits every member on a series; the ensembles are made from its predictions.


rule bmic_prices:
    input:
        code("bmic_prices"),
    output:
        f"{BMIC_RUNS}/{{series}}/prices.parquet",
    log:
        f"{LOGS}/bmic/prices/{{series}}.log",
    wildcard_constraints:
        series="|".join(BMIC_SERIES),
    priority: 3  # so that a fault in a user's file shows at once
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        entry=lambda wildcards: BMIC_SERIES[wildcards.series].model_dump(mode="json"),
        file=series_file,
        seed=seed("bmic", "prices", "{series}"),
    script:
        "../scripts/bmic_prices.py"


rule bmic_fit:
    input:
        prices=rules.bmic_prices.output[0],
        code=code("bmic_fit"),
    output:
        predictions=f"{BMIC_RUNS}/{{series}}/predictions.parquet",
        cuts=f"{BMIC_RUNS}/{{series}}/cuts.parquet",
        edges=f"{BMIC_RUNS}/{{series}}/edges.parquet",
        network=f"{BMIC_RUNS}/{{series}}/network.gapwood",
    log:
        f"{LOGS}/bmic/fit/{{series}}.log",
    priority: 2
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=2, minutes=10, full=(2, 30)),
    params:
        **BMIC.model_dump(include={"n_labels", "splits", "forecasts", "models"}),
        seed=seed("bmic", "fit", "{series}"),
    script:
        "../scripts/bmic_fit.py"


rule bmic_matched:
    input:
        prices=rules.bmic_prices.output[0],
        code=code("bmic_matched"),
    output:
        f"{BMIC_RUNS}/{{series}}/matched.parquet",
    log:
        f"{LOGS}/bmic/matched/{{series}}.log",
    priority: 2
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=2, minutes=10, full=(2, 30)),
    params:
        **BMIC.model_dump(include={"n_labels", "models"}),
        **BMIC.matched.model_dump(),
        test_share=BMIC.splits.test_share,
        seed=seed("bmic", "fit", "{series}"),  # bmic_fit's, for the same months
    script:
        "../scripts/bmic_matched.py"


rule bmic_uncertainty:
    input:
        code("bmic_uncertainty"),
    output:
        **table_files("bmic", "uncertainty"),
    log:
        f"{LOGS}/bmic/uncertainty.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=2),
    params:
        **BMIC.uncertainty.model_dump(),
        nets=BMIC.models.nets.model_dump(),
        seed=seed("bmic", "uncertainty"),
    script:
        "../scripts/bmic_uncertainty.py"


rule bmic_tables:
    input:
        predictions=of_series("predictions.parquet"),
        cuts=of_series("cuts.parquet"),
        edges=of_series("edges.parquet"),
        matched=of_series("matched.parquet"),
        code=code("bmic_tables"),
    output:
        **table_files("bmic", "table1", "table2", "table3", "one_split", "forecasts"),
        **table_files("bmic", "log_loss", "weights", "scores", "tests", "designs"),
        **table_files("bmic", "matched", "contrasts"),
    log:
        f"{LOGS}/bmic/tables.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=2),
    script:
        "../scripts/bmic_tables.py"


rule bmic_figures:
    input:
        tables=[*rules.bmic_tables.output, *rules.bmic_uncertainty.output],
        prices=of_series("prices.parquet"),
        cuts=of_series("cuts.parquet"),
        networks=of_series("network.gapwood"),
        printed=ROOT / "data" / "printed.yaml",
        code=code("bmic_figures"),
    output:
        **figure_files("bmic", "figure1", "figure2", "figure3"),
        **figure_files("bmic", "graphs", "prices", "forecasts", "uncertainty"),
    log:
        f"{LOGS}/bmic/figures.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    script:
        "../scripts/bmic_figures.py"


rule bmic_scoreboard:
    input:
        tables=rules.bmic_tables.output,
        printed=ROOT / "data" / "printed.yaml",
        code=code("bmic_scoreboard"),
    output:
        **table_files("bmic", "scoreboard", "theses"),
    log:
        f"{LOGS}/bmic/scoreboard.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    script:
        "../scripts/bmic_scoreboard.py"


rule bmic_section:
    input:
        tables=rules.bmic_figures.input.tables,
        figures=rules.bmic_figures.output,
        prices=of_series("prices.parquet"),
        template=template("bmic"),
        parts=template("parts"),
        code=code("bmic_section"),
    output:
        f"{RESULTS}/bmic/section.json",
    log:
        f"{LOGS}/bmic/section.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        settings=BMIC.model_dump(exclude={"series"}),
        lacks_rice=len(BMIC_SERIES) < len(BMIC.series),
    script:
        "../scripts/bmic_section.py"
