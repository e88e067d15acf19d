import pytest

from gapwood import read_table


def read(tmp_path, cells, **options):
    (path := tmp_path / "lab.csv").write_text("a;b\n" + "".join(f"{c};x\n" for c in cells), "utf-8")
    return read_table(path, **options)["a"].tolist()


def test_limits_are_read_as_their_columns_numbers_are(tmp_path):
    cells = ["< 0,5 mg/L", "≥999 mg/L", *(f"{n},25 mg/L" for n in range(1, 7)), "≥999 mg/L"]
    expected = ["<0.5", "≥999", *(n + 0.25 for n in range(1, 7)), "≥999"]
    assert read(tmp_path, cells, censored=True) == expected


def test_a_few_numbers_beside_a_limit_are_labels(tmp_path):
    assert read(tmp_path, ["0", "1", "2", ">2"], censored=True) == ["0", "1", "2", ">2"]


def test_the_refusal_does_not_advise_making_a_limit_a_gap(tmp_path):
    with pytest.raises(ValueError, match="'<5' in row 2, a limit") as raised:
        read(tmp_path, ["<5", *range(5, 40)])
    assert "option missing" not in str(raised.value)
    with pytest.raises(ValueError, match="also 'high'"):
        read(tmp_path, ["<5", "high", *range(5, 40)], censored=True)
