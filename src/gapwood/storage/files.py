"""Models saved as one file of arrays and JSON, which runs no code when it is opened."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gapwood.settings import check_flag
from gapwood.storage import versions
from gapwood.storage.archive import ModelFileError, read_archive, write_archive
from gapwood.storage.kinds import ESTIMATORS, tag_of
from gapwood.storage.packing import pack
from gapwood.storage.unpacking import Unpacker

AnyPath = str | os.PathLike[str]


def save(model: Any, path: AnyPath, *, training_rows: bool = False) -> None:
    """Writes a fitted gapwood estimator to `path`, whole or not at all.

    The proximity forests predict from their training table, and are refused unless
    `training_rows` allows it into the file. docs/model-files.md lists what other files hold.
    """
    save_with(model, path, {}, training_rows=check_flag("training_rows", training_rows))


def load(path: AnyPath) -> Any:
    """The estimator in a file from this or any earlier release. Raises `ModelFileError`."""
    return load_with(path)[0]


def save_with(
    model: Any, path: AnyPath, extras: Mapping[str, Any], *, training_rows: bool = False
) -> None:
    """As `save`, with named values beside the model, which `load` passes over."""
    from sklearn.utils.validation import check_is_fitted

    if isinstance(model, type) or not hasattr(model, "fit"):
        raise TypeError(f"save takes a fitted estimator, then a path; not {type(model).__name__}.")
    if tag_of(type(model)) in ESTIMATORS:
        check_is_fitted(model, msg="This %(name)s is not fitted, so there is nothing to save.")
    parts = pack({"model": model, **extras}, training_rows)
    write_archive(Path(path).expanduser(), versions.VERSION, parts)


def load_with(path: AnyPath, *names: str) -> list[Any]:
    """The model, then each named extra of `save_with`, or None where the file has none."""
    path = Path(path).expanduser()
    version, parts = read_archive(path, versions.VERSION)
    try:
        unpacker = Unpacker(version, parts)
        model, *extras = (unpacker.root(name) for name in ("model", *names))
        if tag_of(type(model)) not in ESTIMATORS:
            raise ValueError("it holds no estimator")
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        cause = f"it names {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise ModelFileError(
            f"{path} is whole, but this release of gapwood cannot make sense of it: {cause}."
        ) from error
    return [model, *extras]
