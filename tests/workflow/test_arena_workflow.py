import re

import pandas as pd
import pytest
from arena_files import write_arena


def test_without_its_files_the_arena_stops(snakemake, tmp_path):
    assert "The arena needs published.csv" in snakemake(tmp_path, "arena", succeeds=False)


def test_the_full_scale_has_a_job_for_each_table_and_entrant(snakemake, tmp_path):
    write_arena(tmp_path / "arena")
    plan = snakemake(tmp_path, "arena", "-n", "--config", "scale=full", f"data_dir={tmp_path}")
    jobs = dict(re.findall(r"^(\w+) +(\d+)$", plan, re.MULTILINE))
    assert (jobs["arena_ours"], jobs["arena_peer"]) == (str(3 * (2 + 2)), str(3 * 2 * 3))
    assert "benchmark_page" not in jobs


@pytest.mark.slow
def test_the_arena_gives_its_page_without_the_peers(snakemake, tmp_path):
    folder = write_arena(tmp_path / "files")
    chosen = "benchmarks={arena: {tables: [three], gaps: [mcar], python: no-such-python}}"
    snakemake(tmp_path, "arena", "--config", f"data_dir={folder}", chosen)
    assert pd.read_csv(tmp_path / "results/arena/scores.csv")["error"].item() < 1  # chance is 1.1
    page = (tmp_path / "reports/arena.html").read_text("utf-8")
    for text in ("are quotations", "AutoGluon is not installed", "&lt;b&gt;other"):
        assert text in page
