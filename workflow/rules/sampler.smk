# The tree sampler itself: the sweeping strategy's bias, and which moves earn their time.
# Its tables go to results/trees/, and share paper 1's captions.

SAMPLER = SETTINGS.sampler
SAMPLER_TABLES = table_files("trees", "sweeping_bias", "parity")


rule sampler_checks:
    input:
        code=code("sampler_checks"),
    output:
        **SAMPLER_TABLES,
    log:
        f"{LOGS}/sampler/checks.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(2, 60)),
    params:
        n_draws=SAMPLER.enumeration_draws,
        parity_seeds=SAMPLER.parity_seeds,
        seed=seed("sampler", "checks"),
    script:
        "../scripts/sampler_checks.py"


rule sampler_mixing:
    input:
        data=[labelled(name) for name in FIRMS],
        code=code("sampler_mixing"),
    output:
        **table_files("trees", "mixing", "mixing_runs"),
    log:
        f"{LOGS}/sampler/mixing.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10, full=(2, 120)),
    params:
        **SAMPLER.model_dump(include={"lengths", "chains", "repeats"}),
        seed=seed("sampler", "mixing"),
    script:
        "../scripts/sampler_mixing.py"


rule sampler_section:
    input:
        tables=[
            *rules.sampler_checks.output,
            *rules.sampler_mixing.output,
            rules.trees_chain_tables.output.sweeping,
        ],
        template=template("sampler"),
        parts=template("parts"),
        code=code("sampler_section"),
    output:
        f"{RESULTS}/sampler/section.json",
    log:
        f"{LOGS}/sampler/section.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        settings=SAMPLER.model_dump(),
        repeats=TREES.repeats,
    script:
        "../scripts/sampler_section.py"
