rule report:
    input:
        sections=expand(f"{RESULTS}/{{study}}/section.json", study=STUDIES),
        theses=expand(f"{RESULTS}/{{study}}/theses.csv", study=PAPERS),
        boards=expand(f"{RESULTS}/{{study}}/scoreboard.csv", study=PAPERS),
        template=template("report"),
        parts=[*PAGE_PARTS, template("scoreboard")],
        code=code("report"),
    output:
        page=shown(f"{REPORTS}/report.html", "report", "pages", "report"),
        theses=shown(f"{RESULTS}/theses.csv", "report", "tables", "theses"),
        theses_tex=f"{RESULTS}/theses.tex",
    log:
        f"{LOGS}/report.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    params:
        studies=STUDIES,
        papers=PAPERS,
        settings=SETTINGS.model_dump(mode="json", exclude={"analyse", "benchmarks"}),
    script:
        "../scripts/report.py"


stamp_rules()
