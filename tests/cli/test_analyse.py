import io
from functools import wraps
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import gapwood
from gapwood.analysis import study
from gapwood.analysis.fitting import fit_part
from gapwood.analysis.splitting import UNLABELLED
from gapwood.cli import main
from gapwood.decide.costs import Costs

TARGET, EVENT = '=bad {x} "$y$" <script>', "=1+1 <b>да</b>"
NUMBER, LABEL = "<script>alert('$HOME')</script> 收入 {0}", "@job {wildcards.table} ήλιος"
FILES = "report.html", "predictions.csv", "work_list.csv", "model.gapwood"
LIGHT = "--model", "light", "--folds", "2"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def analyse(file, out, *more):
    return main(["analyse", str(file), f"--target={TARGET}", "--out", str(out), *LIGHT, *more])


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("it's a {table} $HOME 表")
    x, job = rng.normal(size=200).round(3), rng.choice(["+a", "<i>b", "$c$"], 200)
    frame = pd.DataFrame(
        {
            "prediction": [f"=ID({k})" for k in range(200)],
            NUMBER: np.where(rng.random(200) < 0.2, np.nan, x),
            LABEL: job,
            TARGET: np.where(2 * x + (job == "+a") + rng.normal(size=200) > 1, EVENT, "ok"),
        }
    )
    file, out = folder / "=my {loans} $(date) 'ü'.csv", folder / "out {dir} $x"
    frame.to_csv(file, index=False)
    assert analyse(file, out) == 0
    return file, out


def fit_times(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("results/**/fits/**/*.gapwood")}


def test_users_text_stays_text(done):
    file, out = done
    page = Page(out / "report.html")
    assert not page.tags & {"script", "img", "iframe"}
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert all(text in page.text for text in (TARGET, EVENT, NUMBER, LABEL, "<i>b", file.name))
    assert str(file.parent) not in page.text
    for name in FILES[1:3]:
        cells = pd.read_csv(out / name, header=None, dtype=str, encoding="utf-8-sig").stack()
        assert not cells.str.startswith(("=", "@", "+")).any()
    rows = pd.read_csv(out / "predictions.csv", encoding="utf-8-sig")
    assert rows["prediction (input)"][7] == "'=ID(7)"
    assert rows["reason_1"].str.startswith(NUMBER).any()


def test_the_saved_model_gives_the_same_columns(done, capsys):
    file, out = done
    assert main(["predict", str(out / "model.gapwood"), str(file)]) == 0
    new = pd.read_csv(io.StringIO(capsys.readouterr().out))
    old = pd.read_csv(out / "predictions.csv", encoding="utf-8-sig")
    risk = f"probability_{EVENT}"
    assert {risk, "triage", "action", "prediction (input)"} <= set(new) & set(old)
    assert new[risk].corr(old[risk]) > 0.8


def test_other_decisions_refit_nothing(done):
    file, out = done
    before, rows = fit_times(out), (out / "predictions.csv").read_bytes()
    changes = "--cost-miss", "20", "--prevalence", "3%", "--subgroup", LABEL
    assert analyse(file, out, *changes) == 0
    assert len(before) == 6
    assert fit_times(out) == before
    assert (out / "predictions.csv").read_bytes() != rows
    assert f"By {LABEL}" in Page(out / "report.html").text


def test_a_stopped_run_resumes_and_a_changed_file_does_not(done, tmp_path, monkeypatch):
    file, out = done

    def stop_at_the_last(data, part, *more):
        if part == UNLABELLED:
            raise KeyboardInterrupt
        fit_part(data, part, *more)

    with monkeypatch.context() as patch:
        patch.setattr(study, "_SMALL_CELLS", 0)
        patch.setattr(study, "fit_part", wraps(fit_part)(stop_at_the_last))
        assert analyse(file, tmp_path / "o") == 130
    assert len(before := fit_times(tmp_path / "o")) == 4
    assert analyse(file, tmp_path / "o") == analyse(file, out) == 0
    assert before.items() < fit_times(tmp_path / "o").items()
    for name in FILES[1:]:
        assert (tmp_path / "o" / name).read_bytes() == (out / name).read_bytes(), name

    (changed := tmp_path / "changed.csv").write_text(file.read_text().replace("+a", "+b"))
    assert analyse(changed, tmp_path / "o") == 0
    assert not before.items() & fit_times(tmp_path / "o").items()


def test_two_runs_do_not_share_a_folder(done, capsys):
    file, out = done
    with FileLock(out / "results" / "analyse" / "table" / "lock"):
        assert analyse(file, out) == 1
    assert "Another run" in capsys.readouterr().err


def test_python_gives_the_commands_files_from_a_path_or_a_frame(done, tmp_path):
    file, out = done
    assert analyse(file, out) == 0
    from_path = gapwood.analyse(file, TARGET, model="light", folds=2)
    from_path.save(tmp_path)
    for name in FILES[1:]:
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes(), name
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="did not write it"):
        from_path.save(tmp_path)

    frame = pd.read_csv(file).set_axis(range(1000, 800, -1))
    result = gapwood.analyse(frame, TARGET, model="light", folds=2, costs=Costs())
    assert result.predictions.index.equals(frame.index)
    risk = f"probability_{EVENT}"
    assert result.predictions[risk].tolist() == from_path.predictions[risk].tolist()
    assert (result.model.predict_proba(frame) == from_path.model.predict_proba(frame)).all()
    assert len(result.work_list) == frame[NUMBER].isna().sum()
    assert result.findings[0].headline in repr(result)
    (tmp_path / "cell.html").write_text(result._repr_html_(), "utf-8")
    assert Page(tmp_path / "cell.html").tags == {"iframe"}
    assert "How was the file read?" in result._repr_html_()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"fold": 3}, "fold: there is no such"), ({"data": "credit_data"}, "either file")],
)
def test_python_refuses_a_wrong_setting_in_one_line(settings, message):
    with pytest.raises(ValueError, match=message):
        gapwood.analyse(pd.DataFrame({"y": [1]}), "y", **settings)


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        ("", [], "empty"),
        ("x,x,bad\n" + "1,2,0\n3,4,1\n" * 20, [], "'x'"),
        ("x,baad\n" + "1,0\n3,1\n" * 20, [], "baad"),
        ("x,bad\n" + "1,0\n3,0\n" * 20, [], "only one class"),
        ("x,bad\n1,0\n3,1\n", [], "Too few rows"),
        (None, ["--subgroup", "xx"], "'x'"),
        (None, ["--event", "7"], "no class '7'"),
        (None, ["--prevalence", "3"], "between 0 and 1"),
        (None, ["--cost-miss", "-1"], "the cost miss"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, capsys, text, more, message):
    usable = "x,bad\n" + "".join(f"{k * 7 % 13 / 4},{k % 2}\n" for k in range(60))
    (file := tmp_path / "table.csv").write_text(usable if text is None else text)
    assert main(["analyse", str(file), "--target", "bad", "--out", str(tmp_path / "o"), *more]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == [file]
