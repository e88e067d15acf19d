"""The public data files: where they come from, and how a copy is found, fetched and verified."""

import hashlib
import tempfile
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import yaml
from pydantic import BaseModel

from gapwood.sources import project_root
from gapwood.table.reading import Reading, Table, read_file
from gapwood.table.reading.words import places
from gapwood.table.wording import listed

ENDINGS = (
    *(".zip", ".xls", ".xlsx", ".arff", ".arff.gz"),
    *(".csv", ".csv.gz", ".tsv", ".txt", ".parquet"),
)

CATALOGUE = project_root() / "data" / "catalogue.yaml"


class Contents(BaseModel, extra="forbid", frozen=True):
    """What a table must hold. `member` is its file in the publisher's archive.

    A wide table lists only some `columns`, and counts the `further_columns`. Those are all the
    others that have a name, except the `ignored` ones. A column of text lists its `labels`.
    """

    title: str
    member: str
    columns: list[str]
    further_columns: int = 0
    ignored: list[str] = []
    labels: dict[str, list[str]] = {}
    rows: int
    gaps: int
    values_sha256: str


def read_copy(path: str | Path, contents: Contents) -> pd.DataFrame:
    """The table with its rows sorted, so that every copy of it gives one result.

    The checksum is of the values, which makes it safe to be lenient about the file's layout.
    """
    path = Path(path)
    try:
        sheet = contents.member if path.suffix.lower() == ".zip" else None
        file = read_file(path, expected=contents.columns, sheet=sheet, missing={"*": []})
        table = _sorted(_numbers(file, contents))
        if len(table) != contents.rows:
            raise ValueError(f"it has {len(table):,} rows, not {contents.rows:,}.")
        if (gaps := table.isna().to_numpy().sum()) != contents.gaps:
            raise ValueError(f"it has {gaps:,} empty cell(s), not {contents.gaps:,}.")
        if values_sha256(table) != contents.values_sha256:
            raise ValueError(
                "its columns and its number of rows are right, but its values fail the checksum; "
                "some may have been edited or rounded."
            )
    except ValueError as error:
        cause = str(error).removeprefix(f"{path}: ")
        raise ValueError(f"{path} is not {contents.title}: {cause}") from error
    for name, labels in contents.labels.items():
        table[name] = table[name].map(dict(enumerate(labels)))
    return table


def values_sha256(table: pd.DataFrame) -> str:
    """A checksum of a table of numbers that ignores the order of its rows."""
    values = _sorted(table.astype(np.float64)).to_numpy()
    # A gap and a zero each have several bit patterns.
    canonical = np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8")
    return hashlib.sha256(canonical.tobytes(order="C")).hexdigest()


def _sorted(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(list(table.columns), ignore_index=True)


def _numbers(file: Table, contents: Contents) -> pd.DataFrame:
    """The catalogued columns as floats, in which a label is its place in the catalogue's list."""
    names = file.reading.names
    found = dict(zip(contents.columns, places(contents.columns, names), strict=True))
    if lacking := [name for name, place in found.items() if place is None]:
        raise ValueError(f"it lacks the columns {listed(map(repr, lacking))}.")
    own = {name: names[place] for name, place in found.items() if place is not None}
    if contents.further_columns:
        own |= {name: name for name in _further(file.reading, set(own.values()), contents)}
    table = file.frame[list(own.values())].set_axis(list(own), axis="columns")
    for name, cells in table.select_dtypes(exclude="number").items():
        labels = {label.lower(): code for code, label in enumerate(contents.labels.get(name, ()))}
        text = cells.astype(str).str.lower()
        table[name] = text.map(labels) if labels else pd.to_numeric(text, errors="coerce")
        if (odd := (table[name].isna() & cells.notna()).to_numpy()).any():
            at = odd.argmax()
            raise ValueError(f"row {file.rows[at]} has {cells.iloc[at]!r} in column {name}.")
    return pd.DataFrame(table.to_numpy(np.float64), columns=table.columns)


def _further(reading: Reading, taken: set[str], contents: Contents) -> list[str]:
    """The unlisted columns, in an order that the file's own cannot change."""
    ignored = set(map(_plain, contents.ignored))
    names = [
        rule.name
        for rule in reading.columns
        if not (rule.name in taken or rule.is_row_number or _plain(rule.name) in ignored)
    ]
    if len(names) != contents.further_columns:
        raise ValueError(
            f"it has {len(names):,} columns besides {', '.join(contents.columns)}, "
            f"not {contents.further_columns:,}."
        )
    return sorted(names, key=_plain)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


class Source(BaseModel, extra="forbid", frozen=True):
    """With `by_hand`, which says how to make a copy, `url` is only the publisher's page."""

    url: str
    archive_sha256: str | None
    copy_name: str
    licence: str
    credit: str
    contents: Contents
    by_hand: str = ""

    @property
    def credit_line(self) -> str:
        return f"{self.contents.title}: {self.credit}. {self.licence}."

    @property
    def archive(self) -> str:
        return PurePosixPath(self.url).name


def read_catalogue(path: str | Path | None = None) -> dict[str, Source]:
    entries = yaml.safe_load(Path(path or CATALOGUE).read_text(encoding="utf-8"))
    return {name: Source(**entry) for name, entry in entries.items()}


def find_copy(source: Source, folder: str | Path) -> Path:
    """The source's file in `folder`: the publisher's archive, the file in it, or a named copy."""
    files = {path.name.lower(): path for path in sorted(Path(folder).iterdir()) if path.is_file()}
    published = [] if source.by_hand else [source.archive, source.contents.member]
    for stem in (*(Path(name).stem for name in published), source.copy_name):
        for ending in ENDINGS:
            if (name := f"{stem}{ending}".lower()) in files:
                return files[name]
    if source.by_hand:
        raise FileNotFoundError(
            f"{folder} holds no copy of {source.contents.title}. {source.by_hand} ({source.url}) "
            f"Save the table as {Path(folder, source.copy_name)}.csv."
        )
    raise FileNotFoundError(
        f"{folder} holds no copy of {source.contents.title}. Download {source.url} and save it as "
        f"{Path(folder, source.archive)}, or put the table there as {source.copy_name}.csv."
    )


def download(source: Source, path: str | Path, copies: str | Path) -> None:
    """Saves the publisher's archive as `path`, once it is known to hold the catalogued data.

    On failure, the error asks for the file to be put into the folder `copies`.
    """
    import pooch

    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        try:
            fetched = pooch.retrieve(source.url, source.archive_sha256, path.name, scratch)
            read_copy(fetched, source.contents)
        except (OSError, ValueError) as error:
            raise OSError(
                f"Could not download {source.contents.title}. Fetch {source.url} by other means "
                f"and save it as {Path(copies, source.archive).absolute()} (make its folder), "
                "or name a folder of copies with --config data_dir=FOLDER.\n"
                f"The cause: {str(error).replace(scratch, '...')}"
            ) from error
        Path(fetched).replace(path)
