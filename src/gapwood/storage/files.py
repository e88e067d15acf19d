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
from gapwood.storage.serialisation import Unpacker, pack

AnyPath = str | os.PathLike[str]

_NONSENSE = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError


def save(model: Any, path: AnyPath, *, training_rows: bool = False) -> None:
    """Write a fitted gapwood estimator to one file, whole or not at all.

    docs/model-files.md lists what a file reveals of the training rows.

    Parameters
    ----------
    model : estimator
        Any fitted gapwood estimator. A study's model keeps its reading rules and its prevalence.
    path : str or path
        The file, which is replaced if it exists.
    training_rows : bool, default=False
        Whether the file may hold the training table. The proximity forests predict from theirs,
        and are refused without it.

    Returns
    -------
    None

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import gapwood
    >>> imputer = gapwood.MICE(1, 1).fit({"x": [1.0, 2.0, None, 4.0]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gapwood.save(imputer, path := pathlib.Path(folder, "imputer.gapwood"))
    ...     path.exists()
    True
    """
    extras = {"study": model.study_} if hasattr(model, "study_") else {}
    save_with(model, path, extras, training_rows=check_flag("training_rows", training_rows))


def load(path: AnyPath) -> Any:
    """Open a model that this or any earlier release saved. No code in the file is run.

    Parameters
    ----------
    path : str or path
        A file from `save`, or the model.gapwood of a study.

    Returns
    -------
    estimator
        As it was saved. A study's model reads cells as the study did and corrects to its
        prevalence, so that it gives the numbers of `gapwood predict`. Its `estimator_` is the
        stack without either.

    Raises
    ------
    ModelFileError
        A ValueError, if the file is damaged, of another kind or from a later release.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import gapwood
    >>> imputer = gapwood.MICE(1, 1).fit({"x": [2.0, 2.0, None, 2.0]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gapwood.save(imputer, path := pathlib.Path(folder, "imputer.gapwood"))
    ...     loaded = gapwood.load(path)
    >>> loaded.transform({"x": None})["x"].tolist()
    [2.0]
    """
    saved = ModelFile(path)
    model, study = saved.model(), saved.extra("study")
    return model if study is None else study.applied_to(model)


def save_with(
    model: Any, path: AnyPath, extras: Mapping[str, Any], *, training_rows: bool = False
) -> None:
    """As `save`, with named values beside the model. Of these, `load` uses only "study"."""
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
        """The estimator alone, even if the file holds a study."""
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
