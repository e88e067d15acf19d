configfile: f"{workflow.basedir}/config.yaml"


# The report's sections, in order. Each study writes results/STUDY/section.json.
STUDIES = []


include: "workflow/rules/common.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
