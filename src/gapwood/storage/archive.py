"""The container: a ZIP archive whose header gives the format's version and each part's checksum."""

import hashlib
import json
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

_HEADER, _FORMAT = "gapwood.json", "gapwood model"
_ZIP_START, _FIRST_NAME_AT = b"PK\x03\x04", 30
_BLOCK = 2**22
_MOST_HEADER_BYTES = 2**24
_MOST_INFLATION = 1032  # what deflate can reach
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, TypeError)


class ModelFileError(ValueError):
    """A file that `load` cannot open: of another kind, damaged, or from a later release."""


def write_archive(path: Path, version: int, parts: Mapping[str, Sequence[Any]]) -> None:
    """Each part is given as pieces of bytes. `path` is either whole or left as it was."""
    sums = {name: _checksum(pieces) for name, pieces in parts.items()}
    header = json.dumps({"format": _FORMAT, "version": version, "sha256": sums}, indent=1)
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a file, so a model cannot be saved as it.")
    draft = target.with_name(f".gapwood-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            _write_zip(stream, {_HEADER: [header.encode()], **parts})
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read_archive(path: Path, newest: int) -> tuple[int, dict[str, np.ndarray]]:
    """The format's version and the bytes of each part, if all match their checksums."""
    with path.open("rb") as stream:
        _check_start(path, stream.read(_FIRST_NAME_AT + len(_HEADER)))
        try:
            with zipfile.ZipFile(stream) as archive:
                with archive.open(_HEADER) as member:
                    header = json.loads(member.read(_MOST_HEADER_BYTES))
                version = header["version"]
                if header["format"] != _FORMAT or type(version) is not int or version < 1:
                    raise ValueError("the header is wrong")
                if version <= newest:
                    room = _MOST_INFLATION * os.fstat(stream.fileno()).st_size
                    sums = dict(header["sha256"]).items()
                    return version, {n: _read_part(archive, n, sha, room) for n, sha in sums}
        except (*_BROKEN, ValueError, OSError) as error:
            raise ModelFileError(
                f"{path} is cut short, damaged or edited. Copy it again, or save the model again."
            ) from error
    raise ModelFileError(
        f"{path} was saved by a later release of gapwood, in format {version}. This release "
        f"reads formats up to {newest}: upgrade gapwood."
    )


def _write_zip(stream: BinaryIO, parts: Mapping[str, Sequence[Any]]) -> None:
    # Opened by name, a member is dated 1980, so that the same model gives the same bytes.
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in parts.items():
            is_large = sum(map(len, pieces)) > 2**30
            with archive.open(name, "w", force_zip64=is_large) as member:
                for piece in pieces:
                    member.write(piece)


def _check_start(path: Path, start: bytes) -> None:
    if not start:
        raise ModelFileError(f"{path} is empty.")
    if _ZIP_START.startswith(start[:4]) and _HEADER.encode().startswith(start[_FIRST_NAME_AT:]):
        return
    hint = ""
    if start.startswith(b"\x80"):
        hint = " It looks like a pickle, which gapwood never opens."
    elif start.startswith(b"version https://git-lfs"):
        hint = " It is a Git LFS pointer: run `git lfs pull`."
    raise ModelFileError(f"{path} is not a gapwood model file.{hint}")


def _read_part(archive: zipfile.ZipFile, name: str, checksum: str, room: int) -> np.ndarray:
    size = archive.getinfo(name).file_size
    if size > room:
        raise ValueError(f"{name} claims an impossible size")
    content = np.empty(size, np.uint8)
    with archive.open(name) as member:
        for start in range(0, size, _BLOCK):
            content[start : start + _BLOCK] = np.frombuffer(member.read(_BLOCK), np.uint8)
    if _checksum([content]) != checksum:
        raise ValueError(f"{name} does not match its checksum")
    return content


def _checksum(pieces: Sequence[Any]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
