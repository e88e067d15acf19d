"""Starts the packaged workflow in an output folder, and tells the user how it goes."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from tqdm import tqdm

from gapwood.cli.console import tell
from gapwood.cli.relay import MARK
from gapwood.sources import project_root

_BAR = "{n_fmt} of {total_fmt} steps |{bar:20}| {elapsed} {desc}"
_CAUSE = re.compile(r"^(\w+): (.*)\nMore in (.*)$", re.MULTILINE)  # as `logged` writes it
_KILLED = re.compile(r"SIGKILL|exit status 137")
_SECONDS_TO_STOP = 300  # the Slurm executor may first sleep for 180 and give scancel 60


def launch(
    out: str | Path,
    targets: Iterable[str],
    config: Mapping[str, Any],
    *,
    cores: int | None = None,
    quiet: bool = False,
    profile: str | None = None,
) -> int:
    """Builds `targets`, which are rules or paths relative to `out`, and returns the steps run.

    `config` is laid over config.yaml; paths in it must be absolute. `profile` is the name of one
    that gapwood ships, or whatever else Snakemake takes for one.
    Progress goes to standard error: a bar in a terminal, and otherwise a line for each step.
    If the workflow stops, a ValueError gives the cause in one line.
    """
    out = Path(out).absolute()
    (out / ".snakemake").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out / ".snakemake") as folder:
        overlay = Path(folder, "config.json")
        overlay.write_text(json.dumps(dict(config), default=str), encoding="utf-8")
        command = [sys.executable, "-P", "-m", "gapwood.cli.relay", str(os.getpid())]
        command += ["--snakefile", str(project_root() / "Snakefile")]
        command += ["--configfile", str(overlay.relative_to(out))]
        command += [*_placement(cores, profile), "--workflow-profile", "none"]
        command += ["--rerun-incomplete", "--scheduler", "greedy", "--quiet", "all"]
        run = _Run(out, quiet, is_local=profile is None)
        if run.follow([*command, "--", *targets]) != 0:
            raise ValueError(run.cause())
    return run.done


def _placement(cores: int | None, profile: str | None) -> list[str]:
    if profile is None:
        return ["--cores", str(cores or "all")]
    folders = (project_root() / "profiles" / profile, Path(profile).absolute())
    found = next((str(folder) for folder in folders if (folder / "config.yaml").is_file()), profile)
    return ["--profile", found, *(["--cores", str(cores)] if cores else [])]


class _Run:
    def __init__(self, out: Path, quiet: bool, is_local: bool) -> None:
        self.out, self.quiet, self.is_local = out, quiet, is_local
        self.done = self.total = 0
        self.running: dict[int, dict[str, Any]] = {}
        self.failed: list[dict[str, Any]] = []
        self.errors: list[dict[str, Any]] = []
        self.printed: list[str] = []

    def follow(self, command: list[str]) -> int:
        with subprocess.Popen(
            command,
            cwd=self.out,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            encoding="utf-8",
            errors="replace",
        ) as process:
            reader = threading.Thread(target=self._read, args=[process.stdout], daemon=True)
            reader.start()
            try:
                self._show_while(reader)
            except BaseException:
                self._stop(process)
                reader.join(1)
                for error in self.errors:
                    if "cancel" in error["text"]:
                        tell(_plain(error["text"]))
                raise
        return process.returncode

    def _stop(self, process: subprocess.Popen) -> None:
        """Lets Snakemake cancel its jobs and unlock the folder. A second Ctrl-C does not wait."""
        deadline = time.monotonic() + _SECONDS_TO_STOP
        try:
            # On SIGTERM it would let the jobs finish. Windows sends Ctrl-C to the whole console.
            if os.name == "posix":
                process.send_signal(signal.SIGINT)
            if not self.is_local:
                tell("cancelling the jobs, which can take three minutes")
            while process.poll() is None and time.monotonic() < deadline:
                if self.is_local:  # Snakemake only waits for these
                    with suppress(psutil.NoSuchProcess):
                        for job in psutil.Process(process.pid).children(recursive=True):
                            job.kill()
                time.sleep(0.05)
        finally:
            process.kill()

    def cause(self) -> str:
        printed = "".join(self.printed)
        # On a cluster, what a job prints does not come here.
        if found := _CAUSE.search(printed + "".join(map(self._log_end, self.failed))):
            kind, message, log = found.groups()
            # These are written for the user. Anything else is a fault, whose log is worth sending.
            if kind in ("ValueError", "OSError"):
                return re.sub(r"^\[Errno \d+\] ", "", message)
            return f"{kind}: {message} (more in {self.out / log})"
        if any(error["exception"] == "LockException" for error in self.errors):
            return (
                f"Another run is at work in {self.out}. Wait for it, or choose another folder. "
                f"If it was killed, delete {self.out / '.snakemake' / 'locks'}."
            )
        step = f'The step "{_label(self.failed[0])}"' if self.failed else "The workflow"
        if self.failed and (said := self.failed[0]["message"]):  # by a cluster's executor
            return f"{step} failed: {said.splitlines()[0].partition('For further error')[0]}"
        texts = [error["text"] for error in self.errors]
        if _KILLED.search("".join(texts)) or not (texts or printed.strip()):
            return f"{step} was killed, perhaps for lack of memory. The same command resumes."
        if printed.strip() and (self.failed or not texts):
            return f"{step} failed: {printed.strip().splitlines()[-1]}"
        return _plain(texts[0])

    def _read(self, lines: Iterable[str]) -> None:
        for line in lines:
            text, mark, event = line.partition(MARK)
            self.printed.append(text)
            if mark:
                self._note(json.loads(event))

    def _note(self, event: dict[str, Any]) -> None:
        if event["kind"] == "run_info":
            self.total = event["total"]
        elif event["kind"] == "job_info":
            self.running[event["job"]] = event
            if event["log"] and not self.quiet and not sys.stderr.isatty():
                print(f"[{self.done}/{self.total}] {_label(event)}", file=sys.stderr)
        elif event["kind"] == "job_finished":
            self.running.pop(event["job"], None)
            self.done += 1
        elif event["kind"] == "job_error":
            self.failed.append(
                self.running.pop(event["job"], event) | {"message": event["message"]}
            )
        else:
            self.errors.append(event)

    def _show_while(self, reader: threading.Thread) -> None:
        hidden = self.quiet or not sys.stderr.isatty()
        with tqdm(desc="Planning", bar_format="{desc}", leave=False, disable=hidden) as bar:
            while reader.is_alive():
                reader.join(0.25)
                if self.total and not hidden:
                    bar.bar_format, bar.total, bar.n = _BAR, self.total, self.done
                    jobs = [job for job in list(self.running.values()) if job["log"]]
                    bar.set_description_str("; ".join(map(_label, jobs)))

    def _log_end(self, job: dict[str, Any]) -> str:
        with suppress(OSError, IndexError), (self.out / job["log"][0]).open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - 4000, 0))
            return log.read().decode(errors="replace")
        return ""


def _label(job: dict[str, Any]) -> str:
    about = ", ".join(job["wildcards"].values())
    return job["rule"].replace("_", " ") + (f" ({about})" if about else "")


def _plain(error: str) -> str:
    """Snakemake's message without the lines that say where in the workflow it arose."""
    error = re.split(r"^(?:Wildcards|Traceback):", error, flags=re.MULTILINE)[0]
    noise = re.compile(r'\w+(Error|Exception)( in .*)?:|Error:|File ".*|\w+ in (rule|file) .*')
    lines = [line.strip() for line in error.splitlines()]
    text = " ".join(line for line in lines if line and not noise.fullmatch(line))
    return re.sub(r"^\w+Error: ", "", text)
