rule scoreboard_section:
    input:
        boards=expand(f"{RESULTS}/{{study}}/scoreboard.csv", study=PAPERS),
        template=template("scoreboard"),
        parts=template("parts"),
        code=code("scoreboard_section"),
    output:
        f"{RESULTS}/scoreboard/section.json",
    log:
        f"{LOGS}/scoreboard.log",
    conda:
        "../../envs/main.yaml"
    params:
        papers=list(PAPERS.values()),
    script:
        "../scripts/scoreboard_section.py"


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
