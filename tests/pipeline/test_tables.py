import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gapwood.pipeline.provenance import provenance
from gapwood.pipeline.tables import number, read_result, write_table
from gapwood.studies.report import paper_results, write_report, write_section
from gapwood.studies.scoreboard import Claim, Experiment, scoreboard
from gapwood.studies.theses import Effect, Thesis, effects_table

TABLE = pd.DataFrame(
    {
        "data": ["R&D_1", "R&D_1", "None"],
        "method": ["<b>50%</b>", "[$x$]", "NA"],
        "log_loss": [0.43012, 1234.5, np.nan],
        "log_loss_lower": [0.4, 1000, np.nan],
        "log_loss_upper": [0.46, 1500, np.nan],
    }
)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.06102, "0.0610"), (0.9996, "0.9996"), (2.8e-11, "2.8e-11"), (-0.0, "0"), (99.96, "100"),
     (30000, "30,000"), (np.inf, "inf"), (np.nan, ""), (np.True_, "yes")],
)  # fmt: skip
def test_numbers_are_shown_to_three_digits(value, text):
    assert number(value) == text


def test_csv_keeps_the_values_and_latex_keeps_text_as_text(tmp_path):
    write_table(TABLE, tmp_path / "table.csv")
    pd.testing.assert_frame_equal(read_result(tmp_path / "table.csv"), TABLE)
    lines = (tmp_path / "table.tex").read_text().splitlines()
    assert lines[0] == r"\begin{tabular}{lr}"
    assert lines[4:7] == [
        r"\multicolumn{2}{l}{\textit{R\&D\_1}} \\",
        r"\textless{}b\textgreater{}50\%\textless{}/b\textgreater{} & 0.430 {[}0.400, 0.460] \\",
        r"{[}\$x\$] & 1,234 {[}1,000; 1,500] \\",
    ]


def test_the_report_starts_with_the_theses_and_keeps_text_as_text(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "workflow" / "report", tmp_path / "parts")
    template = folder / "mine.html.jinja"
    template.write_text('{% from "parts.html.jinja" import table %}{{ table(rows, "a < b") }}')
    write_section(tmp_path / "section.json", template, "Mine", ["<i>found</i>"], rows=TABLE)
    page = tmp_path / "report.html"
    made = provenance(SimpleNamespace(log=[tmp_path / "logs" / "report.log"], input=[]), {})
    effects = [Effect("<u>set</u> (generated)", 2, 1, 4, stand_in=True)]
    stated = {"where": "2", "measure": "Gain", "claimed": "above"}
    theses = [Thesis("A > B", effects=effects, **stated), Thesis("Not run", effects=[], **stated)]
    write_table(effects_table(theses), tmp_path / "theses")
    claim = Claim(measure="m", where="2", claim="Private", printed="3")
    board = scoreboard([Experiment(data=None, otherwise="", claims=[claim])], {})
    papers = [paper_results("mine", "Paper", read_result(tmp_path / "theses"), board)]
    context = {"papers": papers, "scale": "quick", "seed": 1, "made": made}
    write_report(page, folder / "report.html.jinja", {"mine": tmp_path / "section.json"}, **context)
    html = page.read_text(encoding="utf-8")
    assert "<dt>theses held</dt><dd>1 of 2</dd>" in html
    assert html.index("scale=full") < html.index("A &gt; B") < html.index("&lt;u&gt;set&lt;/u&gt;<")
    assert html.index('id="appendix"') < html.index("Private")
    assert "<tbody></tbody>" not in "".join(html.split())
    assert "<b>+2.00<small>+1.00 to +4.00</small></b>" in html
    # The axis runs from -0.4 to 4.4, and the claim covers all of it above zero.
    assert '<i class="dot" style="left:50.0%">' in html
    assert '<i class="band" style="left:8.33%;width:91.67%">' in html
    assert html.index("&lt;i&gt;found") < html.index("a &lt; b") < html.index("&lt;b&gt;50%")
    assert "0.430 <small>[0.400, 0.460]</small>" in html
