import shutil
import subprocess
import sys

import pytest

from gapwood.pipeline.out_folder import check_out_file, out_folder

NAMES = {"files": ["report.html", "copy_*.csv"], "folders": ["results"]}


def run(out, text="new", names=("report.html",), inputs=()):
    with out_folder(out, inputs=inputs, **NAMES) as folder:
        (folder.path / "results" / "work").write_text(text)
        for name in names:
            folder.file(name).write_text(text)


def contents(out):
    return {path.name: path.read_text() for path in out.iterdir() if path.is_file()}


def test_a_rerun_replaces_its_own_results_and_nothing_else(tmp_path):
    (tmp_path / "loans.csv").write_text("input")
    run(tmp_path, "old", ["report.html", "copy_1.csv", "copy_2.csv"], [tmp_path / "loans.csv"])
    run(tmp_path, "new", ["report.html", "copy_1.csv"], [tmp_path / "loans.csv"])
    assert contents(tmp_path) == {"loans.csv": "input", "report.html": "new", "copy_1.csv": "new"}


def test_an_unchanged_result_is_not_touched(tmp_path):
    run(tmp_path)
    before = (tmp_path / "report.html").stat()
    run(tmp_path)
    after = (tmp_path / "report.html").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_copied_or_linked_folder_is_still_ours(tmp_path):
    run(tmp_path / "deep" / "first", "old")
    shutil.copytree(tmp_path / "deep" / "first", tmp_path / "second")
    (tmp_path / "link").symlink_to(tmp_path / "second")
    run(tmp_path / "link")
    assert contents(tmp_path / "second") == {"report.html": "new"}


@pytest.mark.parametrize("used_before", [False, True])
@pytest.mark.parametrize("name", ["report.html", "REPORT.html", "copy_7.csv"])
def test_a_users_file_under_one_of_our_names_stops_the_run(tmp_path, name, used_before):
    if used_before:
        run(tmp_path, "old")
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="did not write it"), out_folder(tmp_path, **NAMES):
        pytest.fail("The work began.")
    assert (tmp_path / name).read_text() == "mine"


def test_a_file_that_appears_during_the_run_is_kept(tmp_path):
    def meanwhile():
        with out_folder(tmp_path, **NAMES) as folder:
            folder.file("report.html").write_text("new")
            (tmp_path / "report.html").write_text("mine")

    with pytest.raises(ValueError, match="did not write it"):
        meanwhile()
    assert contents(tmp_path) == {"report.html": "mine"}


@pytest.mark.parametrize("name", ["report.html", "results", ".gapwood"])
@pytest.mark.parametrize("target", ["file", "folder", "nowhere"])
def test_a_link_under_one_of_our_names_is_not_followed(tmp_path, name, target):
    for folder in ("out", "folder"):
        (tmp_path / folder).mkdir()
    for file in ("file", "folder/work"):
        (tmp_path / file).write_text("mine")
    (tmp_path / "out" / name).symlink_to(tmp_path / target)
    with pytest.raises(ValueError, match="gapwood did not"):
        run(tmp_path / "out")
    assert contents(tmp_path) == {"file": "mine"}
    assert contents(tmp_path / "folder") == {"work": "mine"}


def test_an_input_is_never_replaced_even_if_we_wrote_it(tmp_path):
    out = tmp_path / "out"
    run(out, "old", ["copy_1.csv"])
    for name, source in (("soft", "copy_1.csv"), ("inner", "results/work")):
        (tmp_path / name).symlink_to(out / source)
    for source in (out / "copy_1.csv", out / "results/work", tmp_path / "soft", tmp_path / "inner"):
        with pytest.raises(ValueError, match=r"is an input|lies in"):
            run(out, inputs=[source])
        assert source.read_text() == "old"


def test_a_failed_run_leaves_the_last_results(tmp_path):
    def fail():
        with out_folder(tmp_path, **NAMES) as folder:
            folder.file("report.html").write_text("half")
            raise RuntimeError

    run(tmp_path, "old")
    with pytest.raises(RuntimeError):
        fail()
    assert contents(tmp_path) == {"report.html": "old"}


def test_a_run_that_is_killed_at_any_step_can_be_run_again(tmp_path):
    script = f"""
import os, sys
from gapwood.pipeline.out_folder import out_folder
left = int(sys.argv[2])
def die(event, _):
    global left
    left -= event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")
    if left < 0:
        os._exit(9)
sys.addaudithook(die)
with out_folder(sys.argv[1], **{NAMES}) as folder:
    for name in ("report.html", "copy_1.csv"):
        folder.file(name).write_text("killed")
"""
    for step in range(100):
        out = tmp_path / str(step)
        if step % 2:
            run(out, "old", ["report.html", "copy_1.csv"])
        ended = subprocess.run([sys.executable, "-c", script, out, str(step // 2)], check=False)
        assert not out.exists() or len(set(contents(out).values())) <= 1
        run(out)
        assert contents(out) == {"report.html": "new"}
        assert not list(out.glob(".gapwood/unfinished*"))
        if step % 2 and ended.returncode == 0:
            break
    assert 20 < step < 99


def test_a_single_result(tmp_path):
    (source := tmp_path / "in.csv").write_text("input")
    (tmp_path / "hard").hardlink_to(source)
    (tmp_path / "old.csv").touch()
    for name, overwrite, message in [
        ("in.csv", True, "is an input"),
        ("hard", True, "is an input"),
        ("old.csv", False, "--overwrite"),
        (".", True, "is a folder"),
        ("no/new.csv", True, "no folder"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_out_file(tmp_path / name, inputs=[source], overwrite=overwrite)
    with pytest.raises(ValueError, match="not a folder"):
        run(source)


def test_an_input_under_a_quoted_home_is_known(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "in.csv").write_text("input")
    with pytest.raises(ValueError, match="is an input"):
        check_out_file(tmp_path / "in.csv", inputs=["~/in.csv"], overwrite=True)
