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
