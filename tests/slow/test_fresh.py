import os
import time

from runs import overruns, unwatched_modules

from gapwood.pipeline.captions import read_captions


def test_a_fresh_clone_reaches_its_report_in_15_minutes_on_two_cores(bench):
    bench.needs("taskset")
    bench.empty("numba")
    bench.empty("clone").rmdir()
    two = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    start = time.monotonic()
    bench.update_clone()
    bench.call("taskset", "-c", two, "./run", "true")
    installed = time.monotonic() - start
    bench.call("taskset", "-c", two, *bench.snakemake(bench.clone, "--cores", "all"))
    seconds = time.monotonic() - start
    print(f"\n{seconds:.0f} s from the clone to the report, {installed:.0f} s of them to install")
    assert seconds <= 15 * 60


def test_a_second_run_does_nothing(bench, reference):
    assert "Nothing to be done" in bench.call(*bench.snakemake(reference, "--cores", "2"))
    assert bench.call("git", "status", "--porcelain") == ""


def test_jobs_keep_to_their_limits_and_list_their_modules(reference):
    assert overruns(reference) + unwatched_modules(reference) == []


def test_snakemakes_own_report_is_made_without_a_network(bench, reference):
    page = bench.empty("own-report") / "report.html"
    bench.call(*bench.apart("--net"), *bench.snakemake(reference, "--report", page))
    text = page.read_text("utf-8")
    for study in {path.parent.name for path in reference.glob("results/*/*.csv")}:
        assert read_captions(study)["title"] in text
