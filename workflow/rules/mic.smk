# MIC beside minepy, and the network beside pgmpy. The timed jobs take all cores, so that nothing
# runs beside them.


rule mic_cases:
    input:
        code=code("mic_cases"),
    output:
        f"{RESULTS}/benchmarks/mic/cases.json",
    log:
        f"{LOGS}/benchmarks/mic_cases.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        sizes=[1_000, 10_000],
        seed=seed("mic"),
    script:
        "../scripts/mic_cases.py"


# A shell command, because `script` needs a Python that can import Snakemake.
rule mic_minepy:
    input:
        script=ROOT / "workflow" / "scripts" / "mic_minepy.py",
        cases=rules.mic_cases.output[0],
    output:
        f"{RESULTS}/benchmarks/mic/minepy.json",
    log:
        f"{LOGS}/benchmarks/mic_minepy.log",
    conda:
        "../../envs/minepy.yaml"
    threads: all_cores
    resources:
        **needs(minutes=15),
    shell:
        "python3 {input.script:q} {input.cases:q} {output:q} > {log:q} 2>&1"


rule mic_compare:
    input:
        cases=rules.mic_cases.output[0],
        minepy=rules.mic_minepy.output[0],
        code=code("mic_compare"),
    output:
        **table_files("benchmarks", "mic"),
    log:
        f"{LOGS}/benchmarks/mic.log",
    conda:
        "../../envs/main.yaml"
    threads: all_cores
    resources:
        **needs(minutes=10),
    params:
        long_rows=100_000,
        seed=seed("mic"),
    script:
        "../scripts/mic_compare.py"


rule mic_network:
    input:
        code=code("mic_network"),
    output:
        **table_files("benchmarks", "network"),
    log:
        f"{LOGS}/benchmarks/network.log",
    conda:
        "../../envs/main.yaml"
    threads: all_cores
    resources:
        **needs(gigabytes=2, minutes=15),
    params:
        training_rows=5_000,
        new_rows=10_000,
        n_seeds=50,
        seed=seed("network"),
    script:
        "../scripts/mic_network.py"


rule mic:
    input:
        rules.mic_compare.output,
        rules.mic_network.output,
