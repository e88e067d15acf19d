"""Models saved as one file of arrays and JSON, which runs no code when it is opened."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gapwood.settings import check_flag
from gapwood.storage import versions
from gapwood.storage.archive import ModelFileError, read_archive, write_archive
from gapwood.storage.kinds import ESTIMATORS, tag_of
from gapwood.storage.packing import pack
from gapwood.storage.unpacking import Unpacker

AnyPath = str | os.PathLike[str]

_NONSENSE = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError


def save(model: Any, path: AnyPath, *, training_rows: bool = False) -> None:
    """Writes a fitted gapwood estimator to `path`, whole or not at all.

    The proximity forests predict from their training table, and are refused unless
    `training_rows` allows it into the file. docs/model-files.md lists what other files hold.
    """
    save_with(model, path, {}, training_rows=check_flag("training_rows", training_rows))


def load(path: AnyPath) -> Any:
    """The estimator in a file from this or any earlier release. Raises `ModelFileError`."""
    return ModelFile(path).model()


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


class ModelFile:
    """A file that has been read and checked. Until it is asked, it imports no model's code."""

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path).expanduser()
        content = read_archive(self.path, versions.VERSION)
        with self._understood():
            self._unpacker = Unpacker(*content)

    def parse_ahead(self, pool: Executor) -> None:
        """Starts on the boosters, the slowest part of `model`, which need no Python meanwhile."""
        self._unpacker.parse_ahead(pool)

    def model(self) -> Any:
        with self._understood():
            model = self._unpacker.root("model")
            if tag_of(type(model)) not in ESTIMATORS:
                raise ValueError("it holds no estimator")
        return model

    def extra(self, name: str) -> Any:
        """A value that `save_with` put beside the model, or None."""
        with self._understood():
            return self._unpacker.root(name)

    @contextmanager
    def _understood(self) -> Iterator[None]:
        try:
            yield
        except _NONSENSE as error:
            cause = f"it names {error}" if type(error) is KeyError else str(error).split("\n")[0]
            raise ModelFileError(
                f"{self.path} is whole, but this installation cannot use it: {cause}."
            ) from error
