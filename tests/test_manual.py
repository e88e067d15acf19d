"""The manual's examples run as they are written, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from arena_files import write_arena

import gapwood
from gapwood.cli import main
from gapwood.studies.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = ROOT / "docs" / "examples.md"
SNIPPETS = [page for page in PAGES if page != EXAMPLES]
NUMBER = r"(-?\d+(?:\.\d+)?%?)"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(block):
    lines = block.replace("\\\n", "").splitlines()
    return [shlex.split(line.removeprefix("./run "), comments=True) for line in lines]


def shell_lines(prefix):
    words = (each for page in SNIPPETS for block in blocks(page, "sh") for each in commands(block))
    return list(dict.fromkeys(tuple(each[1:]) for each in words if each[:1] == [prefix]))


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """The files that the examples suppose a reader to have."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 70, 150),
            "income": rng.lognormal(3, 0.5, 150).round(1),
            "home region": rng.choice(["north", "south"], 150),
        }
    )
    bad = (rng.logistic(size=150) > table["income"] / 10 - 2).astype(int)
    table = table.mask(rng.random(table.shape) < 0.1)
    table.assign(BAD=bad).to_csv(tmp_path / "loans.csv", index=False)
    table.assign(BAD=bad).to_csv(tmp_path / "later_loans.csv", index=False)
    table.assign(BAD=bad).to_excel(tmp_path / "loans.xlsx", index=False)
    for name in ("new.csv", "new_loans.csv", "survey.csv", "prices.csv"):
        table.to_csv(tmp_path / name, index=False)
    trial = pd.DataFrame({"site": np.arange(150) % 15, "sex": rng.choice(["f", "m"], 150)})
    trial.assign(dose=table["income"], y=rng.normal(size=150)).to_csv(
        tmp_path / "trial.csv", index=False
    )
    (tmp_path / "FOLDER").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [p for p in SNIPPETS if blocks(p, "python")], ids=lambda p: p.name)
def test_a_pages_python_runs_from_top_to_bottom(page, users_folder):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


def test_the_commands_run_in_the_order_of_the_manual(users_folder, capfd):
    lines = [words for words in shell_lines("gapwood") if words[0] != "reproduce"]
    assert {words[0] for words in lines} == {"analyse", "predict", "validate", "impute"}
    for words in lines:
        assert main(list(words[: words.index(">")] if ">" in words else words)) == 0, words
    assert "probability_1" in capfd.readouterr().out
    assert len(pd.read_csv(users_folder / "study" / "predictions.csv")) == 150


def agrees(quoted, printed):
    """Words and whole numbers are equal. Other figures may move, as random draws do by machine."""
    ours, theirs = (re.split(NUMBER, " ".join(line.split())) for line in (quoted, printed))
    if ours[::2] != theirs[::2]:
        return False
    for claim, found in zip(ours[1::2], theirs[1::2], strict=True):
        digits, slack = claim.rstrip("%"), {"abs": 0}
        if not claim.lstrip("-").isdigit():
            slack = {"rel": 0.04, "abs": 2.5 / 10 ** len(digits.partition(".")[2])}
        if float(found.rstrip("%")) != pytest.approx(float(digits), **slack):
            return False
    return True


@pytest.mark.parametrize(
    "example",
    EXAMPLES.read_text("utf-8").split("\n## ")[1:],
    ids=lambda text: text.splitlines()[0],
)
def test_a_worked_example_prints_what_its_page_quotes(example, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    names, steps = {}, re.findall(r"^```(\w+)\n(.*?)^```", example, re.M | re.S)
    assert steps[-1][0] == "text"
    for language, block in steps:
        if language == "python":
            exec(compile(block, EXAMPLES.name, "exec"), names)
        elif language == "sh":
            for program, *words in commands(block):
                assert (program, main(words)) == ("gapwood", 0), capfd.readouterr().err
        else:
            printed = "".join(capfd.readouterr())
            lines = [line.removeprefix("gapwood: ") for line in printed.splitlines()]
            for quoted in block.splitlines():
                assert any(agrees(quoted, line) for line in lines), (
                    f"{quoted}\nis not in\n{printed}"
                )


def as_planned(words):
    """Without the conda, cluster and files that a command names, which a plan does not need."""
    for option in ("--sdm", "--profile", "--report", "--cores"):
        if option in words:
            words = words[: words.index(option)] + words[words.index(option) + 2 :]
    return tuple(word for word in words if not word.startswith("data_dir="))


@pytest.mark.parametrize(
    "words", sorted(set(map(as_planned, shell_lines("snakemake")))), ids=" ".join
)
def test_the_workflow_can_plan_its_commands(words, tmp_path):
    if "arena" in words:  # which cannot be planned without its list of tables
        words += (f"data_dir={write_arena(tmp_path / 'arena')}",)
    options = ["--dry-run", "--cores", "1", "--snakefile", ROOT / "Snakefile"]
    command = [sys.executable, "-m", "snakemake", *words, *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "yaml")], ids=lambda p: p.name)
def test_a_pages_settings_are_valid(page, users_folder):
    from snakemake.utils import update_config

    for block in blocks(page, "yaml"):
        settings, overlay = (
            yaml.safe_load((ROOT / "config.yaml").read_text()),
            yaml.safe_load(block),
        )
        if "set-resources" not in overlay:  # that one is a Snakemake profile
            update_config(settings, overlay)
            assert load_config(settings).scale == "quick"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_public_name_is_in_the_api_page():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in gapwood.__all__ if f"`{name}`" not in text] == []
    assert all(callable(getattr(gapwood, name)) for name in gapwood.__all__)
