import os

import pandas as pd
import yaml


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
