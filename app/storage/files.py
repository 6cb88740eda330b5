"""The store: uploads, models and reports, each written whole or not at all."""

import hashlib
import io
import os
import pickle
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, cast

import joblib

from app.errors import Conflict, FitserveError, Unavailable, system_fault
from app.results.reports import Report

Folder = Literal["datasets", "models", "reports", "progress", "partitions", "owner"]
SUFFIXES: dict[Folder, str] = {
    "datasets": "",
    "models": ".joblib",
    "reports": ".joblib",
    "progress": ".json",
    "partitions": "",
    "owner": "",
}
_OF_ONE_ATTEMPT = ("partitions", "progress")
"""A crash ends the attempt, so these needn't wait for the disk."""


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if fault := system_fault(error):
            raise fault from None
        raise


class Store:
    """A folder. Every file is named by a dataset's id or an attempt's token, never by a user."""

    def __init__(self, location: str) -> None:
        self.root = os.path.abspath(location)

    def path(self, folder: Folder, name: str) -> str:
        return f"{self.root}/{folder}/{name}{SUFFIXES[folder]}"

    @_explained()
    def staging_path(self, folder: Folder) -> Path:
        """A new place from which `adopt` can take a file without copying it."""
        Path(self.root, folder).mkdir(0o700, parents=True, exist_ok=True)
        return Path(self.root, folder, f"{uuid.uuid4().hex}.part")

    @_explained()
    def sync(self, staged: Path) -> None:
        """Does, for what is written so far, the part of `adopt` that takes time."""
        _sync(staged)

    @_explained()
    def adopt(self, folder: Folder, name: str, staged: Path) -> None:
        if is_lasting := folder not in _OF_ONE_ATTEMPT:
            _sync(staged)
        staged.replace(self.path(folder, name))
        if is_lasting:
            _sync(staged.parent)

    @_explained()
    def write(self, folder: Folder, name: str, content: bytes) -> None:
        staged = self.staging_path(folder)
        try:
            staged.write_bytes(content)
            self.adopt(folder, name, staged)
        finally:
            staged.unlink(missing_ok=True)

    @_explained()
    def copy(self, folder: Folder, name: str, new_name: str) -> None:
        staged = self.staging_path(folder)
        try:
            shutil.copyfile(self.path(folder, name), staged)
            self.adopt(folder, new_name, staged)
        finally:
            staged.unlink(missing_ok=True)

    @_explained()
    def read(self, folder: Folder, name: str) -> bytes:
        return Path(self.path(folder, name)).read_bytes()

    @contextmanager
    def local(self, folder: Folder, name: str) -> Iterator[Path]:
        path = Path(self.path(folder, name))
        with _explained():
            try:
                yield path
            except Exception:
                if not path.exists():  # perhaps only now: cancelling a job removes its table
                    raise missing(folder, name) from None
                raise

    def delete(self, folder: Folder, name: str) -> None:
        """Never fails: its row has gone already, and the sweep takes what is left."""
        with suppress(Unavailable):
            self.remove(self.path(folder, name))

    def delete_partitions(self, token: str) -> None:
        """The shelf's own file goes first, which tells any task that still writes to stop."""
        with suppress(Unavailable):
            for path in sorted(self.listing("partitions"), key=len):
                if path.rpartition("/")[2].startswith(token):
                    self.remove(path)

    @_explained()
    def remove(self, path: str) -> None:
        Path(path).unlink(missing_ok=True)

    def listing(self, folder: Folder) -> dict[str, float]:
        """Each file's path, and when it was last written."""
        files = {}
        for path in Path(self.root, folder).glob("*"):
            with suppress(FileNotFoundError):
                files[str(path)] = path.stat().st_mtime
        return files

    def check(self) -> None:
        folders = [path for folder in SUFFIXES if os.path.exists(path := f"{self.root}/{folder}")]
        if not all(os.access(path, os.W_OK) for path in (self.root, *folders)):
            raise Unavailable("store_unavailable", "The store's folder is gone or read-only.")

    def save(self, folder: Folder, name: str, data: Mapping[str, Any]) -> str:
        """Write plain data as a file that joblib loads, and return its SHA-256."""
        content = pickle.dumps(data, protocol=4)  # joblib's own writer takes 20 times as long
        self.write(folder, name, content)
        return hashlib.sha256(content).hexdigest()

    def verified(self, folder: Folder, name: str, sha256: str) -> bytes:
        try:
            content = self.read(folder, name)
        except FileNotFoundError:
            raise damaged(folder, name) from None
        if hashlib.sha256(content).hexdigest() != sha256:
            raise damaged(folder, name, "not as it was saved")
        return content

    def report(self, name: str, sha256: str) -> Report:
        return cast(Report, unpickled(self.verified("reports", name, sha256)))


def damaged(folder: Folder, name: str, how: str = "missing") -> FitserveError:
    return FitserveError(
        "damaged_model",
        f"The store's file {folder}/{name}{SUFFIXES[folder]} is {how}, so it was not loaded. "
        "Restore it from a backup, or train the model again.",
    )


def missing(folder: Folder, name: str) -> Conflict:
    detail = f"The store's file {folder}/{name}{SUFFIXES[folder]} is missing."
    return Conflict("missing_file", f"{detail} Restore it from a backup, or upload it again.")


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def unpickled(verified: bytes) -> dict[str, Any]:
    """Format 1 has joblib's own arrays. Its reader is Python, and takes five times as long."""
    is_plain = verified.startswith(pickle.PROTO) and b"joblib.numpy_pickle" not in verified
    data: dict[str, Any] = pickle.loads(verified) if is_plain else joblib.load(io.BytesIO(verified))
    return data
