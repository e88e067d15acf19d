rule report:
    input:
        sections=expand(f"{RESULTS}/{{study}}/section.json", study=STUDIES),
        template=template("report"),
        parts=[template("parts"), ROOT / "workflow" / "report" / "report.css"],
        code=code("report"),
    output:
        f"{REPORTS}/report.html",
    log:
        f"{LOGS}/report.log",
    conda:
        "../../envs/main.yaml"
    params:
        scale=SETTINGS.scale,
        seed=SETTINGS.seed,
    script:
        "../scripts/report.py"
