from gapwood.studies.imputation.settings import FAMILIES

IMPUTATION_SUMMARY = {
    **table_files("imputation", "summary", "worst_cases", "analyses"),
    **figure_files("imputation", "simulation"),
}
IMPUTATION_EXAMPLE = {
    **table_files("imputation", "little", "missingness", "sensitivity"),
    **figure_files("imputation", "patterns", "traces", "distributions", "residuals", "tipping"),
}


rule imputation_simulate:
    input:
        code=code("imputation_simulate"),
    output:
        f"{RESULTS}/imputation/replications/{{family}}.parquet",
    log:
        f"{LOGS}/imputation/{{family}}.log",
    wildcard_constraints:
        family="|".join(FAMILIES),
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(2, 360)),
    params:
        settings=SETTINGS.imputation.model_dump(),
        seed=seed("imputation", "{family}"),
    script:
        "../scripts/imputation_simulate.py"


rule imputation_analyses:
    input:
        code=code("imputation_analyses"),
    output:
        f"{RESULTS}/imputation/analyses.parquet",
    log:
        f"{LOGS}/imputation/analyses.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(2, 360)),
    params:
        settings=SETTINGS.imputation.model_dump(),
        seed=seed("imputation", "analyses"),
    script:
        "../scripts/imputation_analyses.py"


rule imputation_summary:
    input:
        analyses=rules.imputation_analyses.output[0],
        replications=expand(rules.imputation_simulate.output, family=FAMILIES),
        code=code("imputation_summary"),
    output:
        **IMPUTATION_SUMMARY,
    log:
        f"{LOGS}/imputation/summary.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 10)),
    script:
        "../scripts/imputation_summary.py"


rule imputation_example:
    input:
        data=dataset("credit_data"),
        code=code("imputation_example"),
    output:
        **IMPUTATION_EXAMPLE,
    log:
        f"{LOGS}/imputation/example.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10),
    params:
        seed=seed("imputation", "example"),
    script:
        "../scripts/imputation_example.py"


rule imputation_section:
    input:
        **IMPUTATION_SUMMARY,
        **IMPUTATION_EXAMPLE,
        template=template("imputation"),
        parts=template("parts"),
        code=code("imputation_section"),
    output:
        f"{RESULTS}/imputation/section.json",
    log:
        f"{LOGS}/imputation/section.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        settings=SETTINGS.imputation.model_dump(),
    script:
        "../scripts/imputation_section.py"
