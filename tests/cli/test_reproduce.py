import pandas as pd
import pytest

from gapwood.cli import main, reproduce


def test_it_builds_a_target_with_the_users_settings(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "copies").mkdir()
    (tmp_path / "mine.yaml").write_text("data_dir: copies\ngenerated: {xor: {n_rows: 77}}")
    target = "results/data/xor.parquet"
    assert main(["reproduce", target, "--out", "my {papers}", "--config", "mine.yaml"]) == 0
    assert len(pd.read_parquet(tmp_path / "my {papers}" / target)) == 77
    assert "prepare data (xor)" in capsys.readouterr().err


def test_a_file_in_the_settings_is_found_from_where_the_user_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    months = pd.period_range("2001-01", periods=48, freq="M", name="month")
    prices = pd.DataFrame({"wheat": range(100, 148), "oil": range(48)}, months, dtype=float)
    prices.to_csv("prices.csv")
    (tmp_path / "mine.yaml").write_text("bmic: {series: {mine: {file: prices.csv, target: wheat}}}")
    target = "results/bmic/runs/mine/prices.parquet"
    assert main(["reproduce", target, "--out", "papers", "--config", "mine.yaml"]) == 0
    assert pd.read_parquet(tmp_path / "papers" / target)["wheat"].tolist() == list(range(100, 148))


def test_only_paths_are_made_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entry = {"file": {"quick": "a.csv", "full": "b.csv"}, "missing": {"file": "none"}}
    found = reproduce._with_absolute_paths({"analyse": {"mine": entry}})["analyse"]["mine"]
    assert found == entry | {"file": {"quick": tmp_path / "a.csv", "full": tmp_path / "b.csv"}}


@pytest.mark.parametrize(
    ("words", "settings", "cause"),
    [
        (["tress"], "", "There is no target 'tress'. Choose from all, "),
        ([], "- 1", "must hold settings"),
        ([], "seed: [", "is not valid YAML"),
        ([], "sead: 2", "The configuration is not valid: sead: unknown key"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, capsys, words, settings, cause):
    (tmp_path / "mine.yaml").write_text(settings)
    options = ["--out", str(tmp_path / "out"), "--config", str(tmp_path / "mine.yaml")]
    assert main(["reproduce", *words, *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_it_names_the_extra_that_it_lacks(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(reproduce, "find_spec", lambda name: None if name == "optuna" else name)
    assert main(["reproduce", "--out", str(tmp_path / "out")]) == 1
    assert "needs the extra 'papers', for optuna" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
