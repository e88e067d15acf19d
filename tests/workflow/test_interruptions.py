"""Edits, kills and failures, on a copy of the project in a folder with an awkward name."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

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
import sys
from gapwood.cli.launch import RunError, launch

out, file, first, second, *targets = sys.argv[1:]
try:
    config = {"test": {"file": file, "first": first, "second": second}}
    print(launch(out, targets, config, cores=1, labels={"copy": "Copying"}))
except RunError as error:
    print(error)
"""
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

    def start(self, *targets, order="", settings="ab"):
        python = self.root / "my venv" / Path(sys.executable).relative_to(sys.prefix)
        return subprocess.Popen(
            [python, "-c", LAUNCH, self.out, self.file, *settings, *(targets or ["copy"])],
            env=os.environ
            | {"PYTHONPATH": str(self.root / "src"), "ORDER": order, "PATH": os.defpath},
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
    assert project.run() == ("1", "[0/1] Copying")
    assert project.copy.read_text() == "a b\nrows"


@pytest.mark.parametrize(
    ("order", "cause"),
    [("fill", "No space left on device"), ("die", 'The step "Copying" was killed')],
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
    with (package / "missing" / "ampute_scores.py").open("a") as indirect:
        indirect.write("# edited\n")
    os.utime(package / "missing" / "ampute_scores.py", (0, 0))
    assert project.run(masks) == ("1", "[0/1] ampute (xor)")
