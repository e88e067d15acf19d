# The stack on real counts and costs, beside quantile boosting, a quantile forest and NGBoost.


# Under --sdm conda this finds the Python of envs/quantiles.yaml, which the next job then calls.
rule find_quantile_peers:
    output:
        f"{RESULTS}/benchmarks/quantile_peers.txt",
    log:
        f"{LOGS}/benchmarks/quantile_peers.log",
    conda:
        "../../envs/quantiles.yaml"
    resources:
        **needs(),
    shell:
        "(python3 -c 'import ngboost, quantile_forest' > {log:q} 2>&1"
        " && command -v python3 || true) > {output:q}"


rule outcomes_quality:
    input:
        python=rules.find_quantile_peers.output[0],
        peers=R_SCRIPTS / "outcomes_peers.py",
        code=code("outcomes_quality"),
    output:
        **table_files("benchmarks", "outcomes", "outcomes_standings"),
    log:
        f"{LOGS}/benchmarks/outcomes.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=2, minutes=30),
    params:
        n_rows=MEASURED.outcome_rows,
        n_folds=MEASURED.folds,
        seed=seed("benchmarks", "outcomes"),
    script:
        "../scripts/outcomes_quality.py"
