"""The public data files: where they come from, and how a copy is found and downloaded."""

import tempfile
from pathlib import Path, PurePosixPath

import yaml
from pydantic import BaseModel, ConfigDict

from gapwood.datasets.files import ENDINGS, Contents, read_copy
from gapwood.sources import project_root

CATALOGUE = project_root() / "data" / "catalogue.yaml"


class Source(BaseModel):
    """With `by_hand`, which says how to make a copy, `url` is only the publisher's page."""

    model_config = ConfigDict(extra="forbid", frozen=True)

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
