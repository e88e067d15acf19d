"""What a finished run says about itself, and whether its jobs kept to what they declared."""

import hashlib
import html
import json
import re
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from runs import differences, overruns, receipts_of, unwatched_modules

from gapwood.pipeline.captions import caption
from gapwood.pipeline.seeds import derive_seed

ROOT = Path(__file__).parents[2]


def test_the_report_shows_its_provenance(built):
    page = html.unescape((built / "reports/report.html").read_text("utf-8"))
    section = page.partition('id="provenance"')[2]
    data = hashlib.sha256((built / "results/data/xor.parquet").read_bytes()).hexdigest()
    assert f"<td>results/data/xor.parquet</td><td>{data}</td>" in section
    assert f"<td>numpy</td><td>{version('numpy')}</td>" in section
    assert f"<td>ampute (pbc)</td><td>{derive_seed(1, 'masks', 'pbc')}</td>" in section
    assert "n_rows: 1500" in section  # from the overlay
    assert "<td>trees_treatments</td>" in section
    assert str(ROOT) not in section
    if (ROOT / ".git").exists():
        shown = re.search("<code>([0-9a-f]{40})", section)[1]
        subprocess.run(["git", "merge-base", "--is-ancestor", shown, "HEAD"], cwd=ROOT, check=True)


def test_every_job_keeps_to_its_limits_and_lists_the_modules_that_it_loads(built):
    assert len(receipts_of(built)) > 40
    assert overruns(built) == []
    assert unwatched_modules(built) == []


def test_every_table_and_figure_has_a_caption(built):
    for root, kind, ending in (("results", "tables", "csv"), ("reports", "figures", "png")):
        files = list(built.glob(f"{root}/*/*.{ending}"))
        assert files
        assert [path for path in files if not caption(path.parent.name, kind, path.stem)] == []


def test_snakemakes_own_report_has_the_captions_and_needs_no_network(snakemake, built, tmp_path):
    snakemake(built, "imputation", "--report", tmp_path / "own.html")
    page = (tmp_path / "own.html").read_text("utf-8")
    assert "Paper 2: multiple imputation" in page
    assert "Which columns of credit_data are missing together." in page
    assert not re.search(r'<(script|link)[^>]* (src|href)="http', page)


def test_the_checks_notice_faults(built, tmp_path):
    for name in ("results/trees", "results/logs/masks"):
        shutil.copytree(built / name, tmp_path / name)
    tables = tmp_path / "results/trees"
    board = (tables / "scoreboard.csv").read_text("utf-8")
    (tables / "scoreboard.csv").write_text(board.replace("took 340", "took 341"), "utf-8")
    (tables / "table3.csv").write_text("a timing")
    assert differences(built, tmp_path) == []
    (tables / "scoreboard.csv").write_text(board.replace("verdict", "Verdict"), "utf-8")
    records = pd.read_parquet(tables / "runs/xor/predictions.parquet")
    records.iloc[::-1].to_parquet(tables / "runs/xor/predictions.parquet")
    assert len(differences(built, tmp_path)) == 2

    path = tmp_path / "results/logs/masks/pbc.json"
    job = json.loads(path.read_text())
    job |= {"peak_mb": 1e4, "cpu_seconds": 2 * job["seconds"] + 1, "modules": ["gapwood.bdt.moves"]}
    path.write_text(json.dumps(job))
    assert len(overruns(tmp_path)) == 2
    assert unwatched_modules(tmp_path) == ["ampute (pbc) loaded gapwood.bdt.moves"]
