"""Writes reference.md from the docstrings: ./run python docs/make_reference.py"""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from textwrap import indent
from typing import Any

from numpydoc.docscrape import NumpyDocString

import gapwood

PAGE = Path(__file__).with_name("reference.md")
# Beside the top level, these have public names: those whose docstrings give an example.
_PACKAGES = ("datasets", "decide", "ensemble", "stats", "table")
_PREFACE = """\
# API reference

`./run python docs/make_reference.py` writes this page from the docstrings, and CI runs its
examples. [The Python API](api.md) says which name to use for what.
"""


def public_names() -> dict[str, Any]:
    """Each public function and class by its import path."""
    found = {f"gapwood.{name}": getattr(gapwood, name) for name in gapwood.__all__}
    for package in map(import_module, (f"gapwood.{name}" for name in _PACKAGES)):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for name, value in vars(import_module(module.name)).items():
                home = f"{getattr(value, '__module__', '')}."
                is_own = home.startswith(f"{module.name}.") and name[0] != "_"
                if is_own and ">>>" in (value.__doc__ or "") and value not in found.values():
                    found[f"{module.name}.{name}"] = value
    return found


def public_methods(value: Any) -> dict[str, Any]:
    """Those that gapwood defines, without what scikit-learn gives every estimator."""
    members = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else []
    return {
        name: getattr(method, "__func__", method)
        for name, method in members
        if name[0] != "_" and (getattr(method, "__module__", "") or "").startswith("gapwood")
    }


def parameters(value: Any) -> list[inspect.Parameter]:
    every = inspect.signature(value).parameters.values()
    return [each for each in every if each.name not in ("self", "cls")]


def parsed(value: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(value) or "")


def reference() -> str:
    names = public_names()
    parts = [_PREFACE, *_contents(names)]
    described: dict[Any, str] = {}  # a method that several classes inherit stands once
    for path, value in names.items():
        parts += [f"## {path}\n", *_entry(path, value)]
        methods = public_methods(value)
        own = {f"{value.__name__}.{n}": m for n, m in methods.items() if m not in described}
        described |= {method: title for title, method in own.items()}
        if methods:
            links = (_link(name, described[method]) for name, method in methods.items())
            parts.append(f"**Methods:** {', '.join(links)}\n")
        for title, method in own.items():
            parts += [f"### {title}\n", *_entry(title, method)]
    return "\n".join(parts)


def _contents(names: dict[str, Any]) -> Iterator[str]:
    modules: dict[str, list[str]] = {}
    for path in names:
        module, _, name = path.rpartition(".")
        modules.setdefault(module, []).append(_link(name, path))
    rows = (f"| `{module}` | {', '.join(links)} |\n" for module, links in modules.items())
    yield "".join(["| Import from | Names |\n|---|---|\n", *rows])


def _link(text: str, heading: str) -> str:
    return f"[`{text}`](#{heading.lower().replace('.', '')})"


def _entry(title: str, value: Any) -> Iterator[str]:
    doc = parsed(value)
    bare = [each.replace(annotation=each.empty) for each in parameters(value)]
    call = re.sub(r"<(?:\w+ )?'?([\w.]+)[^>]*>", r"\1", str(inspect.Signature(bare)))
    yield f"`{title.rpartition('.')[2]}{call}`\n"
    yield from (_text(doc[part]) for part in ("Summary", "Extended Summary") if any(doc[part]))
    for section in ("Parameters", "Returns", "Yields", "Attributes", "Raises", "Warns"):
        if doc[section]:
            yield f"**{section}**\n"
            yield "".join(map(_item, doc[section]))
    for section in ("Notes", "References"):
        if doc[section]:
            yield f"**{section}**\n"
            yield re.sub(r"^\.\. (\[\w+\])", r"- \1", _text(doc[section]), flags=re.MULTILINE)
    if doc["Examples"]:
        yield "```pycon\n" + "\n".join(doc["Examples"]) + "\n```\n"


def _item(item: Any) -> str:
    head = " : ".join(filter(None, [item.name and f"`{item.name}`", item.type]))
    return f"- {head}\\\n{indent(_text(item.desc), '  ')}" if item.desc else f"- {head}\n"


def _text(lines: list[str]) -> str:
    return re.sub(r"(\[\w+\])_", r"\1", "\n".join(lines).replace("``", "`")) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
