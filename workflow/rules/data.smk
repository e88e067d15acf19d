rule download:
    output:
        f"{DOWNLOADS}/{{archive}}",
    log:
        f"{LOGS}/download/{{archive}}.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=30),
    params:
        source=lambda wildcards: ARCHIVES[wildcards.archive].model_dump(),
        copies=lambda wildcards, output: str(Path(output[0]).parents[1]),
    script:
        "../scripts/data_download.py"


rule prepare_data:
    input:
        file=source_file,
        code=code("data_prepare"),
    output:
        dataset("{data}"),
    log:
        f"{LOGS}/data/{{data}}.log",
    wildcard_constraints:
        data="|".join([*SETTINGS.generated, *BUNDLED, *CATALOGUED]),
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 10)),
    params:
        recipe=recipe,
        seed=seed("data", "{data}"),
    script:
        "../scripts/data_prepare.py"


rule ampute:
    input:
        data=dataset("{data}"),
        code=code("data_ampute"),
    output:
        masks("{data}"),
    log:
        f"{LOGS}/masks/{{data}}.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(full=(2, 10)),
    params:
        **SETTINGS.masks.model_dump(),
        seed=seed("masks", "{data}"),
    script:
        "../scripts/data_ampute.py"
