configfile: f"{workflow.basedir}/config.yaml"


# The report's sections, in order. Each study writes results/STUDY/section.json.
STUDIES = ["trees", "sampler", "forest", "imputation", "bmic"]
# The studies that also write theses.csv and scoreboard.csv there.
PAPERS = {"trees": "Paper 1", "forest": "Paper 2", "bmic": "Paper 3"}


include: "workflow/rules/common.smk"
include: "workflow/rules/data_paths.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/trees_paths.smk"
include: "workflow/rules/trees_fits.smk"
include: "workflow/rules/trees.smk"
include: "workflow/rules/sampler.smk"
include: "workflow/rules/forest_paths.smk"
include: "workflow/rules/forest_fits.smk"
include: "workflow/rules/forest.smk"
include: "workflow/rules/imputation.smk"
include: "workflow/rules/bmic_paths.smk"
include: "workflow/rules/bmic.smk"
include: "workflow/rules/mic.smk"
include: "workflow/rules/analyse_paths.smk"
include: "workflow/rules/analyse.smk"
include: "workflow/rules/benchmarks.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
        ANALYSES,


rule trees:
    input:
        TREE_TABLES,
        TREE_FIGURES,
        rules.trees_scoreboard.output,
        rules.sampler_checks.output,
        rules.sampler_mixing.output,


rule forest:
    input:
        rules.forest_tables.output,
        rules.forest_figures.output,
        rules.forest_scoreboard.output,


rule bmic:
    input:
        rules.bmic_tables.output,
        rules.bmic_uncertainty.output,
        rules.bmic_figures.output,
        rules.bmic_scoreboard.output,


rule imputation:
    input:
        rules.imputation_summary.output,
        rules.imputation_example.output,


rule arena:
    input:
        rules.arena_page.output,


rule benchmarks:
    input:
        rules.benchmark_page.output,
