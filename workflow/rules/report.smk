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
    resources:
        **needs(),
    params:
        papers=list(PAPERS.values()),
    script:
        "../scripts/scoreboard_section.py"


rule report:
    input:
        sections=expand(f"{RESULTS}/{{study}}/section.json", study=STUDIES),
        template=template("report"),
        parts=[template("parts"), template("provenance")],
        style=ROOT / "workflow" / "report" / "report.css",
        code=code("report"),
    output:
        shown(f"{REPORTS}/report.html", "report", "pages", "report"),
    log:
        f"{LOGS}/report.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        settings=SETTINGS.model_dump(mode="json", exclude={"analyse", "benchmarks"}),
    script:
        "../scripts/report.py"


stamp_rules()
