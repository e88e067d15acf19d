import os
import signal
import subprocess
import time

from runs import results_of

# A fit, a data set, tables and figures: a part of the workflow that writes every kind of file.
TARGETS = ["imputation", "results/trees/runs/xor/model.pickle"]
# Grows the disk after each failure, and gives the same command again.
CRAMPED = """
folder=$1 && shift
mount -t tmpfs -o size=16k none "$folder/disk" || exit
for ((size = 16; size < 200000; size = size * 3 / 2)); do
  mount -o remount,size=${size}k "$folder/disk"
  timeout 900 "$@" && exec cp -a "$folder/disk" "$folder/saved"
  [ $? -ne 124 ] || exit 1
done
exit 1
"""


def kill_once(bench, command, path, kill):
    """SIGKILL as soon as `path` exists. Its job has more outputs to write."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, cwd=bench.clone, env=bench.environment, start_new_session=True, **quiet
    ) as run:
        while not path.exists():
            assert run.poll() is None, f"the run ended without {path}"
            time.sleep(0.001)
        kill(run.pid, signal.SIGKILL)


def test_the_same_command_completes_after_sigkill(bench, reference):
    folder = bench.empty("killed")
    command = bench.snakemake(folder, "--cores", "2", targets=TARGETS)
    figures = folder / "reports" / "imputation"
    # First Snakemake with all its jobs, and then Snakemake alone.
    kill_once(bench, command, figures / "patterns.png", os.killpg)
    assert not (figures / "tipping.pdf").exists()
    (figures / "patterns.png").write_bytes(b"half")
    kill_once(bench, command, figures / "traces.png", os.kill)
    bench.call(*command)
    assert "reports/imputation/tipping.png" in results_of(folder)
    bench.assert_same(folder)
    assert "Nothing to be done" in bench.call(*command)


def test_the_same_command_completes_after_a_full_disk(bench, reference):
    folder = bench.empty("full-disk")
    (folder / "disk").mkdir()
    command = bench.snakemake(folder / "disk", "--cores", "2", targets=TARGETS)
    output = bench.call(*bench.apart("--mount"), "bash", "-c", CRAMPED, "-", folder, *command)
    assert "No space left on device\nMore in results/logs" in output
    assert "reports/imputation/tipping.png" in results_of(folder / "saved")
    bench.assert_same(folder / "saved")
