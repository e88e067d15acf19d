from pathlib import Path

from snakemake.exceptions import WorkflowError

from gapwood.studies.config import load_config
from gapwood.studies.jobs import script_sources
from gapwood.studies.seeds import derive_seed

try:
    SETTINGS = load_config(config)
except ValueError as error:
    raise WorkflowError(str(error)) from None

ROOT = Path(workflow.basedir)
RESULTS = SETTINGS.folder("results")
REPORTS = SETTINGS.folder("reports")
LOGS = f"{RESULTS}/logs"


def code(script):
    """The gapwood files behind workflow/scripts/SCRIPT.py: Snakemake sees only its inputs."""
    return script_sources(ROOT / "workflow" / "scripts" / f"{script}.py")


def template(name):
    return ROOT / "workflow" / "report" / f"{name}.html.jinja"


def seed(*identity):
    """A param: the seed of the job that `identity` names. Its parts may hold {wildcards}."""
    return lambda wildcards: derive_seed(
        SETTINGS.seed, *(str(part).format(**wildcards) for part in identity)
    )


def table_files(study, *names):
    """Named outputs for `write_table`: NAME is the CSV file and NAME_tex the LaTeX one."""
    return {
        name + key: f"{RESULTS}/{study}/{name}.{ending}"
        for name in names
        for key, ending in (("", "csv"), ("_tex", "tex"))
    }


def figure_files(study, *names):
    """Named outputs for `save_figure`: NAME is the PNG file and NAME_pdf the PDF one."""
    return {
        name + key: f"{REPORTS}/{study}/{name}.{ending}"
        for name in names
        for key, ending in (("", "png"), ("_pdf", "pdf"))
    }
