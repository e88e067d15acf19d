# The study of a user's own table. Only an entry's name is a wildcard. Paths and column names
# travel inside dicts of params, and each job gets just the settings that it depends on.


rule analyse:
    input:
        ANALYSES,


rule analyse_prepare:
    input:
        code=code("analyse_prepare"),
    output:
        directory(f"{STUDY}/prepared"),
    log:
        f"{STUDY_LOGS}/prepare.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **table_needs(0.4, 1),
    params:
        file=table_file,
        settings=lambda wildcards: entry(wildcards).for_preparing(),
        seed=study_seed("prepare"),
    script:
        "../scripts/analyse_prepare.py"


rule analyse_chain:
    input:
        prepared=rules.analyse_prepare.output[0],
        code=code("analyse_chain"),
    output:
        temp(f"{STUDY}/chains/{{part}}_{{chain}}.pickle"),
    log:
        f"{STUDY_LOGS}/chain_{{part}}_{{chain}}.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **table_needs(0.4, 20),
    params:
        settings=settings_of("model"),
        seed=study_seed("fit"),
    script:
        "../scripts/analyse_chain.py"


rule analyse_fit:
    input:
        prepared=rules.analyse_prepare.output[0],
        chains=study_chains,
        code=code("analyse_fit"),
    output:
        directory(f"{STUDY}/fits/{{part}}"),
    log:
        f"{STUDY_LOGS}/fit_{{part}}.log",
    wildcard_constraints:
        part=r"all|final|fold\d+",
    conda:
        "../../envs/main.yaml"
    threads: all_cores
    resources:
        **table_needs(0.6, 60),
    params:
        settings=settings_of("model"),
        seed=study_seed("fit"),
    script:
        "../scripts/analyse_fit.py"


rule analyse_explain:
    input:
        prepared=rules.analyse_prepare.output[0],
        fits=study_fits,
        code=code("analyse_explain"),
    output:
        directory(f"{STUDY}/explained"),
    log:
        f"{STUDY_LOGS}/explain.log",
    conda:
        "../../envs/main.yaml"
    threads: half_the_cores
    resources:
        **table_needs(0.4, 20),
    params:
        settings=settings_of("event", "horizon", "level"),
        seed=study_seed("explain"),
    script:
        "../scripts/analyse_explain.py"


rule analyse_work_list:
    input:
        prepared=rules.analyse_prepare.output[0],
        fits=study_fits,
        code=code("analyse_work_list"),
    output:
        directory(f"{STUDY}/information"),
    log:
        f"{STUDY_LOGS}/work_list.log",
    conda:
        "../../envs/main.yaml"
    threads: half_the_cores
    resources:
        **table_needs(0.4, 20),
    params:
        settings=settings_of("file", "data", "target", "event", "horizon", "costs", "prevalence"),
    script:
        "../scripts/analyse_work_list.py"


rule analyse_report:
    input:
        prepared=rules.analyse_prepare.output[0],
        fits=study_fits,
        explained=rules.analyse_explain.output[0],
        information=rules.analyse_work_list.output[0],
        parts=[
            *SHARED_PARTS,
            *sorted((PACKAGE / "analysis" / "report" / "templates").iterdir()),
        ],
        code=code("analyse_report"),
    output:
        report=shown(f"{STUDY_FILES}/report.html", "analyse", "pages", "report"),
        predictions=f"{STUDY_FILES}/predictions.csv",
        work_list=f"{STUDY_FILES}/work_list.csv",
        model=f"{STUDY_FILES}/model.gapwood",
        findings=f"{STUDY}/findings.txt",
        tables=directory(f"{STUDY}/tables"),
    log:
        f"{STUDY_LOGS}/report.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **table_needs(0.4, 2),
    params:
        settings=lambda wildcards: entry(wildcards).model_dump(exclude_defaults=True),
    script:
        "../scripts/analyse_report.py"
