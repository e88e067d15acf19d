# Whether the intervals of BART and the stack hold for each kind of row.

INTERVAL_TABLES = ["intervals_by_noise", "intervals_by_risk", "intervals_beyond", "undersampled"]


rule intervals_simulate:
    input:
        code=code("intervals_simulate"),
    output:
        csv=f"{RESULTS}/benchmarks/{{table}}.csv",
        tex=f"{RESULTS}/benchmarks/{{table}}.tex",
    log:
        f"{LOGS}/benchmarks/{{table}}.log",
    wildcard_constraints:
        table="|".join(INTERVAL_TABLES),
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(gigabytes=2, minutes=30),
    params:
        n_runs=MEASURED.interval_runs,
        seed=seed("benchmarks", "{table}"),
    script:
        "../scripts/intervals_simulate.py"
