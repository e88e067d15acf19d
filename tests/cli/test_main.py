import os
import signal
import subprocess
import sys
import warnings

import pytest

from gapwood.cli import impute, main

COMMAND = ["impute", "table.csv", "--out", "folder"]


def python(script, *arguments, **settings):
    return subprocess.Popen([sys.executable, "-c", script, *arguments], text=True, **settings)


@pytest.mark.parametrize(
    "command", ["", "analyse", "predict", "validate", "impute", "reproduce", "--version"]
)
def test_help_imports_nothing_heavy(command):
    script = """
import sys
from gapwood.cli import main
status = main()
sys.exit(status or sorted({"numpy", "pandas", "sklearn", "snakemake"} & set(sys.modules)) or 0)
"""
    words = [command] if command == "--version" else [*command.split(), "--help"]
    process = python(script, *words, stdout=subprocess.PIPE)
    assert "gapwood" in process.communicate()[0]
    assert process.returncode == 0


@pytest.mark.parametrize("words", [["predicts"], ["predict"], [*COMMAND, "--sweeps", "0"]])
def test_a_wrong_command_line_gets_one_line(words, capsys):
    assert main(words) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("gapwood: error: ")
    assert printed.err.count("\n") == 1


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (ValueError("two\n  lines \x1b[31m"), 1, r"error: two lines \x1b[31m"),
        (PermissionError(13, "Permission denied", "a b"), 1, "error: a b: Permission denied."),
        (MemoryError(), 1, "error: The machine ran out of memory."),
        (KeyError("x"), 1, "error: KeyError: 'x' (This is a fault in gapwood."),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_failure_gets_one_line(error, status, line, monkeypatch, capsys):
    def fail(_):
        warnings.warn("Mind\nthe gap.", stacklevel=1)
        raise error

    monkeypatch.setattr(impute, "run", fail)
    assert main(COMMAND) == status
    warning, last = capsys.readouterr().err.splitlines()
    assert warning == "gapwood: warning: Mind the gap."
    assert last.startswith(f"gapwood: {line}")


@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [(None, 141, ""), (signal.SIGINT, 130, "gapwood: interrupted\n"), (signal.SIGTERM, 143, "")],
)
def test_a_closed_pipe_or_a_signal_ends_it_tidily(ending, status, said, tmp_path):
    script = """
import signal, sys
from gapwood.cli import impute, main
signal.signal(signal.SIGINT, signal.default_int_handler)
def forever(arguments, out):
    out.file("summary.txt").write_text("half")
    while True:
        print("row")
impute._write_results = forever
sys.exit(main())
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with python(script, *COMMAND, cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        if ending is None:
            process.stdout.close()
        else:
            os.kill(process.pid, ending)
            process.stdout.read()
        assert process.stderr.read() == said
    assert process.returncode == status
    assert list(tmp_path.iterdir()) == []
