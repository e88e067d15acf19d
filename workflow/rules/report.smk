JUDGED = {
    study: name
    for study, name in PAPERS.items()
    if "theses" in getattr(rules, f"{study}_scoreboard").output.keys()
}


rule report:
    input:
        sections=expand(f"{RESULTS}/{{study}}/section.json", study=STUDIES),
        theses=expand(f"{RESULTS}/{{study}}/theses.csv", study=JUDGED),
        boards=expand(f"{RESULTS}/{{study}}/scoreboard.csv", study=JUDGED),
        others=rules.trees_scoreboard.output,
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
        papers=JUDGED,
        settings=SETTINGS.model_dump(mode="json", exclude={"analyse", "benchmarks"}),
    script:
        "../scripts/report.py"


stamp_rules()
