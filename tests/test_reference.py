"""Every public name is documented in full, and docs/reference.md says what the docstrings do."""

import inspect
import re
import runpy
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import pytest

DOCS = Path(__file__).parents[1] / "docs"
maker = SimpleNamespace(**runpy.run_path(str(DOCS / "make_reference.py")))
NAMES = maker.public_names()
METHODS = {m for value in NAMES.values() for m in maker.public_methods(value).values()}


def faults(value):
    doc, found = maker.parsed(value), []
    if not any(doc["Summary"]):
        found.append("no summary")
    taken = [each.name for each in maker.parameters(value)]
    # A named tuple is for reading, so its fields are attributes.
    items = doc["Parameters"] or doc["Attributes"] * hasattr(value, "_fields")
    given = [name.strip("*\\ ") for item in items for name in item.name.split(",")]
    if sorted(given) != sorted(taken):
        found.append(f"Parameters differs in {sorted(set(given) ^ set(taken))}")
    bare = [p.name for p in items if not (p.desc and (p.type or p.name.startswith("*")))]
    found += [f"no type or text: {name}" for name in bare]
    if inspect.isclass(value):
        if hasattr(value, "fit") and not doc["Attributes"]:
            found.append("no Attributes")
    elif inspect.signature(value).return_annotation is not None:
        found += [] if doc["Returns"] or doc["Yields"] else ["no Returns"]
    return found


@pytest.mark.parametrize("path", NAMES)
def test_a_public_name_is_documented_with_an_example(path):
    assert faults(NAMES[path]) == []
    assert ">>>" in "".join(maker.parsed(NAMES[path])["Examples"])


def test_public_methods_are_documented():
    assert {m.__qualname__: found for m in METHODS if (found := faults(m))} == {}


def test_a_docstring_that_has_fallen_behind_is_noticed():
    def renamed(rows, level) -> int:
        """Counts.

        Parameters
        ----------
        X : table
            The rows.
        level : float
        """

    differs = "Parameters differs in ['X', 'rows']"
    assert faults(renamed) == [differs, "no type or text: level", "no Returns"]


def test_what_the_manuals_examples_import_is_public():
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    imports = re.findall(r"^from (gapwood[\w.]*) import ([\w, ]+)", text, re.MULTILINE)
    paths = {f"{module}:{name.strip()}" for module, names in imports for name in names.split(",")}
    assert sorted(path for path in paths if resolve_name(path) not in NAMES.values()) == []


def test_the_page_is_current():
    is_current = maker.PAGE.read_text("utf-8") == maker.reference()
    assert is_current, "Run: ./run python docs/make_reference.py"
