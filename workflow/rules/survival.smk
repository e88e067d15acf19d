# The survival models beside scikit-survival and R's BART.


# Under --sdm conda this finds the Python of envs/sksurv.yaml, which the timed jobs then call.
rule find_sksurv:
    output:
        f"{RESULTS}/benchmarks/sksurv.txt",
    log:
        f"{LOGS}/benchmarks/sksurv.log",
    conda:
        "../../envs/sksurv.yaml"
    resources:
        **needs(),
    shell:
        "(python3 -c 'import sksurv' > {log:q} 2>&1 && command -v python3 || true) > {output:q}"


SURVIVAL_PEERS = {
    "rscript": rules.find_r.output[0],
    "r_peers": R_SCRIPTS / "benchmark_peers.R",
    "python": rules.find_sksurv.output[0],
    "sksurv_peers": R_SCRIPTS / "survival_peers.py",
}


rule survival_quality:
    input:
        **SURVIVAL_PEERS,
        code=code("survival_quality"),
    output:
        **table_files("benchmarks", "survival", "survival_standings"),
    log:
        f"{LOGS}/benchmarks/survival.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=4, minutes=60),
    params:
        names=MEASURED.survival_tables,
        n_folds=MEASURED.folds,
        seed=seed("benchmarks", "survival"),
    script:
        "../scripts/survival_quality.py"


rule survival_speed:
    input:
        **SURVIVAL_PEERS,
        code=code("survival_speed"),
    output:
        **table_files("benchmarks", "survival_speed"),
    log:
        f"{LOGS}/benchmarks/survival_speed.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=4, minutes=60),
    params:
        sizes=MEASURED.survival_rows,
        seed=seed("benchmarks", "survival_speed"),
    script:
        "../scripts/survival_speed.py"


rule survival_bands:
    input:
        code=code("survival_bands"),
    output:
        **table_files("benchmarks", "survival_bands"),
    log:
        f"{LOGS}/benchmarks/survival_bands.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(minutes=10),
    params:
        n_seeds=MEASURED.seeds,
        seed=seed("benchmarks", "survival_bands"),
    script:
        "../scripts/survival_bands.py"
