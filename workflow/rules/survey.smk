# The speed survey reads the wall clock, so each job takes all cores and nothing runs beside it.

from gapwood.benchmarks.survey.shapes import BY_ROWS, SHAPES
from gapwood.sources import source_files

TIMED_COMMANDS = ["analyse", "predict", "validate", "impute"]
SURVEYED = list(SHAPES) if SETTINGS.scale == "full" else ["tiny", "usual"]
SURVEY_RUNS = f"{RESULTS}/benchmarks/survey"


rule survey_shape:
    input:
        code=code("survey_shape"),
    output:
        models=f"{SURVEY_RUNS}/{{shape}}/models.parquet",
        operations=f"{SURVEY_RUNS}/{{shape}}/operations.parquet",
    log:
        f"{LOGS}/benchmarks/survey/{{shape}}.log",
    conda:
        "../../envs/main.yaml"
    threads: all_cores
    resources:
        **needs(gigabytes=6, minutes=60),
    params:
        seed=seed("survey", "{shape}"),
    script:
        "../scripts/survey_shape.py"


rule survey_tables:
    input:
        models=expand(rules.survey_shape.output.models, shape=SURVEYED),
        operations=expand(rules.survey_shape.output.operations, shape=SURVEYED),
        code=code("survey_tables"),
    output:
        **table_files("benchmarks", "models", "operations", "growth", "over_peers"),
    log:
        f"{LOGS}/benchmarks/survey/tables.log",
    conda:
        "../../envs/main.yaml"
    resources:
        **needs(),
    script:
        "../scripts/survey_tables.py"


rule survey_processes:
    input:
        code=code("survey_processes"),
        # Other processes run these, so the script does not import them.
        commands=source_files(*(f"gapwood.cli.{name}" for name in TIMED_COMMANDS)),
    output:
        **table_files("benchmarks", "start_up", "commands"),
    log:
        f"{LOGS}/benchmarks/survey/processes.log",
    conda:
        "../../envs/main.yaml"
    threads: all_cores
    resources:
        **needs(gigabytes=4, minutes=60),
    params:
        shapes=[name for name in SURVEYED if name in BY_ROWS],
        seed=seed("survey", "commands"),
    script:
        "../scripts/survey_processes.py"
