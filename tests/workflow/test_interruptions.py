"""Edits, kills and failures, on a copy of the project in a folder with an awkward name."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

ROOT = Path(__file__).parents[2]
RULES = """
rule copy:
    output:
        "results/copy.txt",
    log:
        f"{LOGS}/copy.log",
    params:
        file=own_file(config_of_test["file"]),
        first=config_of_test["first"],
        second=config_of_test["second"],
    script:
        "../scripts/copy.py"
"""
# It writes half of its output, and then does what the file `order` says.
SCRIPT = """
import os, time
from pathlib import Path
from gapwood.pipeline.jobs import logged

with logged(snakemake) as job, open(job.output[0], "w", buffering=1) as out:
    print(job.params.first, job.params.second, file=out)
    order = os.environ["ORDER"]
    if order == "wait":
        Path("pid.part").write_text(str(os.getpid()))
        Path("pid.part").rename("pid")
        time.sleep(120)
    if order == "fill":
        raise OSError(28, os.strerror(28))
    if order == "die":
        os.kill(os.getpid(), 9)
    out.write(Path(job.params.file["path"]).read_text())
"""
LAUNCH = """
import os, sys
from gapwood.cli.console import run_plainly
from gapwood.cli.launch import launch

def command():
    out, file, first, second, *targets = sys.argv[1:]
    config = {"test": {"file": file, "first": first, "second": second}}
    try:
        print(launch(out, targets, config, cores=1, profile=os.environ["PROFILE"] or None))
    except ValueError as error:
        print(error)

sys.exit(run_plainly(command))
"""
WITHOUT_FLOCK = """
import errno, fcntl

def flock(*_):
    raise OSError(errno.ENOLCK, "No locks available")

fcntl.flock = flock
"""
# A queue of one job, which never starts.
SLURM = {
    "sbatch": 'while [ "$1" != --job-name ]; do shift; done; echo "$2" > name; echo 7',
    "squeue": '[ -e name ] && echo "7|PENDING"',
    "scancel": 'sleep 0.2; for job; do case $job in 7|--name=$(cat name)) echo "$job" >> cancelled'
    ";; esac; done",
    "scontrol": "echo 'MinJobAge = 300 sec'",
    "sacct": "exit 1",
    "sshare": "exit 1",
    "sinfo": "echo 'normal*'",
}
ANSWERED = "(sleep 0.5; touch waiting) >&- 2>&- &"
AWKWARD = 'it\'s "$HOME" {a} é漢'


class Project:
    def __init__(self, folder):
        self.root, self.out = folder / "my project", folder / f"out {AWKWARD}"
        self.file, self.copy = folder / f"in {AWKWARD}.txt", self.out / "results" / "copy.txt"
        self.file.write_text("rows")
        for name in ("src", "workflow", "envs"):
            shutil.copytree(ROOT / name, self.root / name)
        for name in ("config.yaml", "data/catalogue.yaml"):
            (self.root / name).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / name, self.root / name)
        (self.root / "workflow/rules/copy.smk").write_text(RULES)
        (self.root / "workflow/scripts/copy.py").write_text(SCRIPT)
        (self.root / "Snakefile").write_text(
            'configfile: f"{workflow.basedir}/config.yaml"\n'
            'config_of_test = config.pop("test")\n'
            + "".join(
                f'include: "workflow/rules/{name}.smk"\n'
                for name in ("common", "data_paths", "data", "copy")
            )
            + "stamp_rules()\n"
        )
        (self.root / "my venv").symlink_to(sys.prefix)

    def start(self, *targets, order="", settings="ab", profile=""):
        python = self.root / "my venv" / Path(sys.executable).relative_to(sys.prefix)
        return subprocess.Popen(
            [python, "-c", LAUNCH, self.out, self.file, *settings, *(targets or ["copy"])],
            env=os.environ
            | {"PYTHONPATH": str(self.root / "src"), "ORDER": order, "PROFILE": profile}
            | {"PATH": f"{self.root / 'bin'}:{os.defpath}"},
            process_group=0,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *targets, **options):
        """The number of steps or else the error, and the lines of progress."""
        return tuple(map(str.strip, self.start(*targets, **options).communicate(timeout=120)))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_live_run_is_respected_and_a_killed_one_is_resumed(project):
    with project.start(order="wait") as first:
        try:
            wait_until((project.out / "pid").exists)
            job = psutil.Process(int((project.out / "pid").read_text()))
            assert project.run()[0].startswith(f"Another run is at work in {project.out}.")
            assert not has_ended(job)
        finally:
            first.kill()
    wait_until(lambda: has_ended(job))
    assert project.copy.read_text() == "a b\n"
    assert list((project.out / ".snakemake" / "locks").iterdir())
    assert project.run() == ("1", "[0/1] copy")
    assert project.copy.read_text() == "a b\nrows"


STOPS = pytest.mark.parametrize(
    ("send", "number"),
    [
        pytest.param(os.killpg, signal.SIGINT, id="Ctrl-C"),
        pytest.param(os.kill, signal.SIGINT, id="kill -INT", marks=pytest.mark.slow),
        pytest.param(os.kill, signal.SIGTERM, id="kill"),
    ],
)


def stop(run, sign_of_work, send, number):
    with run:
        try:
            wait_until(lambda: sign_of_work.exists() or run.poll() is not None)
            assert run.poll() is None, run.communicate()
            send(run.pid, number)
            assert run.wait(60) == 128 + number
            return run.stderr.read()
        finally:
            run.kill()


@STOPS
def test_a_stopped_run_ends_its_job_and_unlocks_without_flock(project, send, number):
    (project.root / "src" / "sitecustomize.py").write_text(WITHOUT_FLOCK)
    stop(project.start(order="wait"), project.out / "pid", send, number)
    job = int((project.out / "pid").read_text())
    assert not psutil.pid_exists(job) or has_ended(psutil.Process(job))
    assert project.run() == ("1", "[0/1] copy")
    assert project.copy.read_text() == "a b\nrows"


def mock_slurm(project, **endings):
    """Puts the programs on the run's PATH, and returns a profile that asks for states sooner."""
    project.out = project.out.with_name("out")  # the executor does not quote it well
    (project.root / "bin").mkdir()
    for name, body in SLURM.items():
        program = project.root / "bin" / name
        program.write_text(f"#!/bin/sh\n{body}\n{endings.get(name, '')}\n")
        program.chmod(0o755)
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    profile |= {"slurm-init-seconds-before-status-checks": 4}
    (project.root / "slurm").mkdir()
    (project.root / "slurm" / "config.yaml").write_text(yaml.safe_dump(profile))
    return str(project.root / "slurm")


@STOPS
def test_a_stopped_run_has_snakemake_cancel_its_slurm_jobs(project, send, number):
    profile = mock_slurm(project, sbatch=ANSWERED)
    stop(project.start(profile=profile), project.out / "waiting", send, number)
    assert (project.out / "cancelled").read_text().startswith("7\n")
    assert not list(project.out.glob(".snakemake/locks/*"))


def test_a_refusal_to_cancel_reaches_the_user(project):
    profile = mock_slurm(project, sbatch=ANSWERED, scancel="echo 'Access denied' >&2; exit 1")
    said = stop(project.start(profile=profile), project.out / "waiting", os.kill, signal.SIGINT)
    assert "Unable to cancel jobs with scancel (exit code 1): Access denied" in said


def test_a_refused_job_gives_slurms_reason(project):
    profile = mock_slurm(project, sbatch="echo 'Invalid partition' >&2; exit 1")
    assert project.run(profile=profile)[0].endswith("The error message was 'Invalid partition'.")


@pytest.mark.parametrize("slow", ["sbatch", pytest.param("squeue", marks=pytest.mark.slow)])
def test_a_job_that_the_executor_overlooks_is_cancelled_too(project, slow):
    profile = mock_slurm(project, **{slow: "[ ! -e name ] || { touch busy; sleep 2; }"})
    stop(project.start(profile=profile), project.out / "busy", os.kill, signal.SIGINT)
    assert (project.out / "cancelled").read_text().startswith("--name=")


@pytest.mark.parametrize(
    ("order", "cause"),
    [("fill", "No space left on device"), ("die", 'The step "copy" was killed')],
)
def test_a_failed_job_gives_its_cause_and_leaves_no_output(project, order, cause):
    assert project.run(order=order)[0].startswith(cause)
    assert not project.copy.exists()


def test_traded_settings_and_a_file_with_an_older_date_are_noticed(project):
    project.run()
    project.run(settings="ba")
    assert project.copy.read_text() == "b a\nrows"
    project.file.write_text("more")
    os.utime(project.file, (0, 0))
    project.run(settings="ba")
    assert project.copy.read_text() == "b a\nmore"


def test_an_edited_module_reruns_just_the_jobs_that_import_it(project):
    masks, package = "results/masks/xor.parquet", project.root / "src" / "gapwood"
    assert project.run(masks)[0] == "2"
    (package / "datasets" / "xor.py").touch()
    with (package / "plots" / "style.py").open("a") as unrelated:
        unrelated.write("# edited\n")
    assert project.run(masks) == ("0", "")
    with (package / "missing" / "ampute.py").open("a") as indirect:
        indirect.write("# edited\n")
    os.utime(package / "missing" / "ampute.py", (0, 0))
    assert project.run(masks) == ("1", "[0/1] ampute (xor)")
