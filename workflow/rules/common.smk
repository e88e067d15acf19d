from pathlib import Path

from snakemake.exceptions import WorkflowError

from gapwood.pipeline.captions import placing
from gapwood.pipeline.reruns import clear_stale_locks, own_file, prepare_process, stamp
from gapwood.pipeline.seeds import derive_seed
from gapwood.sources import PACKAGE, script_sources
from gapwood.studies.config import load_config

try:
    SETTINGS = load_config(config)
except ValueError as error:
    raise WorkflowError(str(error)) from None

ROOT = Path(workflow.basedir)
RESULTS = SETTINGS.folder("results")
REPORTS = SETTINGS.folder("reports")
LOGS = f"{RESULTS}/logs"
SHARED_PARTS = sorted((PACKAGE / "pipeline" / "templates").iterdir())
PAGE_PARTS = [*SHARED_PARTS, *sorted((ROOT / "workflow" / "report").glob("page.*"))]

prepare_process()
clear_stale_locks(Path(".snakemake"))


# Under a limit on jobs a second, each finished job makes Snakemake look at every waiting job's inputs
# once more each second, until that takes most of a core. Its default limit, 100, is never reached.
onstart:
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limiter and limiter.max_jobs >= 100 * limiter.timespan:
        workflow.scheduler.job_rate_limiter = None


# On Ctrl-C the Slurm executor overlooks the jobs that it is just then submitting or asking after.
# All jobs of a run have the run's id as their name.
onerror:
    if run_id := getattr(workflow.scheduler._executor, "run_uuid", None):
        shell("scancel --name={run_id:q} 2> /dev/null || true")


def code(script):
    """The gapwood files behind workflow/scripts/SCRIPT.py: Snakemake sees only its inputs."""
    return script_sources(ROOT / "workflow" / "scripts" / f"{script}.py")


def template(name):
    shared = PACKAGE / "pipeline" / "templates" / f"{name}.html.jinja"
    return shared if shared.is_file() else ROOT / "workflow" / "report" / shared.name


def seed(*identity):
    """A param: the seed of the job that `identity` names. Its parts may hold {wildcards}."""
    return lambda wildcards: derive_seed(
        SETTINGS.seed, *(str(part).format(**wildcards) for part in identity)
    )


def all_cores(wildcards):
    """For `threads`. Asking late lets --unlock and --report omit --cores."""
    return workflow.cores


def needs(gigabytes=1, minutes=5, full=None):
    """A job's `resources`. `full` is (gigabytes, minutes) at the full scale, if that needs more."""
    if full and SETTINGS.scale == "full":
        gigabytes, minutes = full
    # On a cluster, two Snakemake processes share the job's memory.
    return {"mem_mb": round(1000 * gigabytes) + 500, "runtime": minutes}


def shown(path, study, kind, name):
    """An output that is in Snakemake's report, as workflow/report/captions/STUDY.yaml describes."""
    return report(path, **placing(study, kind, name))


def table_files(study, *names):
    """Named outputs for `write_table`: NAME is the CSV file and NAME_tex the LaTeX one."""
    files = {}
    for name in names:
        files[name] = shown(f"{RESULTS}/{study}/{name}.csv", study, "tables", name)
        files[f"{name}_tex"] = f"{RESULTS}/{study}/{name}.tex"
    return files


def figure_files(study, *names):
    """Named outputs for `save_figure`: NAME is the PNG file and NAME_pdf the PDF one."""
    files = {}
    for name in names:
        files[name] = shown(f"{REPORTS}/{study}/{name}.png", study, "figures", name)
        files[f"{name}_pdf"] = f"{REPORTS}/{study}/{name}.pdf"
    return files


def stamp_rules():
    """Gives each rule so far one more param. It has no name, so scripts do not see it."""
    for each in workflow.rules:
        if each.script and each.name != "download":  # which no edit or upgrade can change
            each.set_params(stamp(each, ROOT))
