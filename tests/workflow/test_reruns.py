"""What the workflow runs, when, and where it writes."""

import os
import re
from pathlib import Path

import pandas as pd
import pytest
import yaml
from publisher import archive, serving, small_source
from runs import differences

from gapwood.sources import script_sources

SCRIPTS = Path(__file__).parents[2] / "workflow" / "scripts"
HEART = "results/data/heart.parquet"


def planned(output):
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))


def test_a_second_run_does_nothing_and_new_costs_refit_nothing(snakemake, built, tmp_path):
    assert "Nothing to be done" in snakemake(built, "--dry-run")
    overlay = tmp_path / "costs.yaml"
    overlay.write_text("trees: {triage: {costs: {miss: 9}}}")
    assert planned(snakemake(built, "trees", "--dry-run", overlays=[overlay])) == {
        "trees_triage_tables",
        "trees_scoreboard",
        "trees",
    }


def test_a_new_data_set_leaves_the_other_fits_alone(snakemake, built, tmp_path):
    overlay = tmp_path / "more.yaml"
    overlay.write_text(
        "generated: {added: {generator: xor, n_rows: 300}}\ntrees: {also_compared: [added]}"
    )
    output = snakemake(built, "trees", "--dry-run", overlays=[overlay])
    outputs = " ".join(re.findall(r"^ +output: (.*)", output, re.MULTILINE))
    records = re.findall(r"\S+\.parquet", outputs)
    assert "results/trees/runs/treatments/added/predictions.parquet" in records
    assert [path for path in records if "added" not in path] == []


def test_a_job_gives_the_same_bytes_when_it_runs_alone_on_one_core(snakemake, built, tmp_path):
    snakemake(tmp_path, "results/trees/runs/peers/liquidity/predictions.parquet", cores=1)
    assert differences(built, tmp_path) == []


def test_every_rule_declares_its_memory_and_time():
    rules = "".join(path.read_text("utf-8") for path in SCRIPTS.parent.glob("rules/*.smk"))
    bodies = re.findall(r"^( *)(?:rule|checkpoint) (\w+):\n((?:\1 .*\n)+)", rules, re.MULTILINE)
    jobs = {name: body for _, name, body in bodies if re.search("(script|shell):", body)}
    assert len(jobs) > 30
    assert [name for name, body in jobs.items() if "resources:" not in body] == []


def test_no_fit_depends_on_a_figure_and_no_peer_on_the_sampler():
    def folders(script):
        return {path.parent.name for path in script_sources(SCRIPTS / f"trees_{script}.py")}

    for script in ("xor", "treatments", "search", "controlled", "timing"):
        assert folders(script) & {"bdt", "plots"} == {"bdt"}
    for script in ("peers", "controlled_peers"):
        assert not folders(script) & {"bdt", "plots"}


def test_the_full_scale_writes_only_under_its_own_folders(snakemake, tmp_path):
    for name in ("heart", "credit", "polish"):
        (tmp_path / small_source(name)[0].archive).touch()
    output = snakemake(tmp_path, "--dry-run", "--config", "scale=full", f"data_dir={tmp_path}")
    written = ", ".join(re.findall(r"^ +(?:output|log): (.*)", output, re.MULTILINE)).split(", ")
    assert "reports/full/trees/figure4.png" in written
    assert {tuple(path.split("/")[:2]) for path in written} == {
        ("results", "full"),
        ("reports", "full"),
    }


@pytest.fixture
def mirror(tmp_path):
    """The heart archive's name and content, and an overlay that names a site still without it."""
    (tmp_path / "site").mkdir()
    with serving(tmp_path / "site") as address:
        entries = {name: small_source(name, address) for name in ("heart", "credit", "polish")}
        catalogue = {name: source.model_dump() for name, (source, _) in entries.items()}
        (tmp_path / "catalogue.yaml").write_text(yaml.safe_dump(catalogue))
        (tmp_path / "mirror.yaml").write_text(f"catalogue: {tmp_path / 'catalogue.yaml'}")
        source, table = entries["heart"]
        yield source.archive, archive(source, table), [tmp_path / "mirror.yaml"]


def test_a_download_feeds_the_workflow(snakemake, mirror, tmp_path):
    name, content, overlays = mirror
    (tmp_path / "site" / name).write_bytes(content)
    snakemake(tmp_path, HEART, overlays=overlays)
    assert pd.read_parquet(tmp_path / HEART)["age"].tolist() == list(range(1, 31))


def test_a_file_put_where_a_failed_download_asks_is_used(snakemake, mirror, tmp_path):
    _, content, overlays = mirror
    output = snakemake(tmp_path, HEART, overlays=overlays, succeeds=False)
    path = Path(re.search(r"save it as (.*?\.zip)", output)[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (0, 0))  # a browser may keep the publisher's date
    assert "download" not in planned(snakemake(tmp_path, HEART, overlays=overlays))
    assert len(pd.read_parquet(tmp_path / HEART)) == 30


def test_a_data_dir_without_the_file_stops_before_any_work(snakemake, mirror, tmp_path):
    name, _, overlays = mirror
    output = snakemake(tmp_path, HEART, "--config", "data_dir=.", overlays=overlays, succeeds=False)
    assert f"save it as {name}" in output
    assert not (tmp_path / "results").exists()


def test_only_paper_1_calls_the_loans_a_stand_in(built):
    assert set(pd.read_csv(built / "results/imputation/little.csv")["data"]) == {
        "modeldata::credit_data"
    }
