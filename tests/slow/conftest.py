"""A clone of one commit and one reference run in it, which the checks of .ci/slow share."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from runs import differences, results_of

ROOT = Path(__file__).parents[2]
collect_ignore_glob = [] if "SLOW_FOLDER" in os.environ else ["test_*.py"]


class Bench:
    def __init__(self):
        self.scale, self.target = os.environ["SLOW_SCALE"], os.environ["SLOW_TARGET"]
        self.folder = Path(os.environ["SLOW_FOLDER"]) / f"gapwood-{self.scale}"
        self.clone = self.folder / "clone"
        self.tiny = self.clone / "tests" / "workflow" / "tiny.yaml"
        # A run must limit its own threads, and find its own virtual environment.
        self.environment = {
            name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name
        } | {
            "NUMBA_CACHE_DIR": str(self.folder / "numba"),
            "PATH": os.environ["PATH"].removeprefix(f"{ROOT / '.venv' / 'bin'}{os.pathsep}"),
        }

    def empty(self, name):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir(parents=True)
        return self.folder / name

    def call(self, *command, cwd=None, succeeds=True, **variables):
        """Its output, which is also in commands.log while it runs."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "commands.log").open("a+", errors="replace") as log:
            start = log.tell()
            done = subprocess.run(
                command,
                cwd=cwd or self.clone,
                env=self.environment | variables,
                stdout=log,
                stderr=subprocess.STDOUT,
                timeout=4 * 3600,
            )
            log.seek(start)
            output = log.read()
        assert (done.returncode == 0) == succeeds, output[-4000:]
        return output

    def update_clone(self):
        if not self.clone.exists():
            self.call("git", "clone", "--quiet", ROOT, self.clone, cwd=ROOT)
        self.call("git", "fetch", "--quiet", ROOT, "HEAD")
        self.call("git", "checkout", "--quiet", "--detach", os.environ["SLOW_COMMIT"])

    def snakemake(self, folder, *arguments, targets=None):
        """The command that runs the clone's workflow in `folder`."""
        overlay = ["--configfile", self.tiny] if self.scale == "tiny" else []
        command = [self.clone / "run", "snakemake", *(targets or [self.target])]
        return [*command, "--directory", folder, *overlay, *arguments]

    def assert_complete(self, folder):
        if self.target == "all":
            assert results_of(folder).keys() == results_of(self.clone).keys()
            assert (folder / "reports" / "report.html").is_file()

    def assert_same(self, folder):
        assert differences(self.clone, folder) == []
        print(f"\n{len(results_of(folder))} files equal the reference's")

    @staticmethod
    def apart(*kinds):
        """What goes before a command to give it these namespaces, such as --mount, of its own."""
        return ["unshare", *kinds, *(["--map-root-user"] if os.geteuid() else [])]

    @staticmethod
    def needs(*programs):
        if absent := [name for name in programs if shutil.which(name) is None]:
            pytest.fail(f"This check needs {', '.join(absent)} on the PATH.", pytrace=False)


@pytest.fixture(scope="session")
def bench():
    bench = Bench()
    bench.update_clone()
    return bench


@pytest.fixture(scope="session")
def reference(bench):
    """The folder of a run on two cores. One that is up to date costs nothing."""
    bench.call(*bench.snakemake(bench.clone, "--cores", "2"))
    return bench.clone
