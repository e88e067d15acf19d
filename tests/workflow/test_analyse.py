import os

import numpy as np
import pandas as pd
import pytest
import yaml

import gapwood


def test_the_default_run_studies_credit_data(built):
    rows = pd.read_csv(built / "reports" / "analyse" / "credit_data" / "predictions.csv")
    assert len(rows) == 4454
    risks = rows.groupby("Status")["probability_bad"].mean()
    assert risks["bad"] > 2 * risks["good"]
    tables = built / "results" / "analyse" / "credit_data" / "tables"
    assert 0.8 < pd.read_csv(tables / "scores.csv")["auc"][0] < 0.88


def test_an_entry_needs_a_file_and_a_target_and_follows_the_files_content(snakemake, tmp_path):
    file, overlay = tmp_path / "my {table} $x.csv", tmp_path / "mine.yaml"
    rows = "x,y\n" + "".join(f"{k * 7 % 13 / 4},{k % 2}\n" for k in range(60))
    file.write_text(rows)
    overlay.write_text(yaml.safe_dump({"analyse": {"mine": {"file": file.name, "target": "y"}}}))

    def run(*more):
        return snakemake(tmp_path, "results/analyse/mine/prepared", *more, overlays=[overlay])

    run()
    assert "Nothing to be done" in run("--dry-run")
    file.write_text(rows + "9,1\n")
    os.utime(file, (0, 0))
    assert "analyse_prepare" in run("--dry-run")


@pytest.mark.parametrize("split", ["none", pytest.param("chains", marks=pytest.mark.slow)])
def test_the_rules_give_the_files_of_a_study_in_one_process(snakemake, tmp_path, split):
    rng = np.random.default_rng(0)
    x = rng.normal(size=100).round(2)
    table = pd.DataFrame({"x": np.where(x > 1, np.nan, x), "y": x + rng.normal(size=100)})
    table.to_csv(tmp_path / "t.csv", index=False)
    settings = {"model": "light", "folds": 2, "seed": 3, "split_jobs": split}
    entry = {"file": "t.csv", "target": "y"} | settings
    (overlay := tmp_path / "mine.yaml").write_text(yaml.safe_dump({"analyse": {"mine": entry}}))
    snakemake(tmp_path, "reports/analyse/mine/report.html", overlays=[overlay])
    gapwood.analyse(tmp_path / "t.csv", "y", **settings).save(tmp_path / "own")
    for name in ("predictions.csv", "work_list.csv", "model.gapwood"):
        theirs = tmp_path / "reports" / "analyse" / "mine" / name
        assert (tmp_path / "own" / name).read_bytes() == theirs.read_bytes(), name
