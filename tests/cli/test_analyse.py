import io
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from gapwood.cli import main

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


@pytest.mark.slow
@pytest.mark.parametrize("split", ["folds", "chains"])
def test_separate_jobs_on_two_cores_give_the_same_files(done, tmp_path, split):
    file, out = done
    assert analyse(file, out) == 0
    assert analyse(file, tmp_path, "--split-jobs", split, "--cores", "2") == 0
    tables = [path.relative_to(out) for path in out.glob("results/**/tables/*.csv")]
    assert tables
    for name in (*FILES[1:], *tables):
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes(), name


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
