"""The store: uploads, models and reports, each written whole or not at all."""

import hashlib
import io
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, cast

import joblib

from app.errors import FitserveError, Unavailable
from app.results.reports import Report

Folder = Literal["datasets", "models", "reports", "progress", "owner"]
SUFFIXES: dict[Folder, str] = {
    "datasets": "",
    "models": ".joblib",
    "reports": ".joblib",
    "progress": ".json",
    "owner": "",
}


class Store:
    """A folder. Every file is named by a dataset's id or an attempt's token, never by a user."""

    def __init__(self, location: str) -> None:
        self.root = os.path.abspath(location)

    def path(self, folder: Folder, name: str) -> str:
        return f"{self.root}/{folder}/{name}{SUFFIXES[folder]}"

    def staging_path(self, folder: Folder) -> Path:
        """A new place from which `adopt` can take a file without copying it."""
        Path(self.root, folder).mkdir(0o700, parents=True, exist_ok=True)
        return Path(self.root, folder, f"{uuid.uuid4().hex}.part")

    def adopt(self, folder: Folder, name: str, staged: Path) -> None:
        _sync(staged)
        staged.replace(self.path(folder, name))
        _sync(staged.parent)

    def write(self, folder: Folder, name: str, content: bytes) -> None:
        staged = self.staging_path(folder)
        try:
            staged.write_bytes(content)
            self.adopt(folder, name, staged)
        finally:
            staged.unlink(missing_ok=True)

    def read(self, folder: Folder, name: str) -> bytes:
        return Path(self.path(folder, name)).read_bytes()

    @contextmanager
    def local(self, folder: Folder, name: str) -> Iterator[Path]:
        yield Path(self.path(folder, name))

    def delete(self, folder: Folder, name: str) -> None:
        self.remove(self.path(folder, name))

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
        if not os.access(self.root, os.W_OK):
            raise Unavailable("store_unavailable", "The store's folder is gone or read-only.")

    def save(self, folder: Folder, name: str, data: Mapping[str, Any]) -> str:
        """Write plain data as a joblib file, and return its SHA-256."""
        buffer = io.BytesIO()
        joblib.dump(data, buffer)
        self.write(folder, name, buffer.getvalue())
        return hashlib.sha256(buffer.getbuffer()).hexdigest()

    def verified(self, folder: Folder, name: str, sha256: str) -> bytes:
        try:
            content = self.read(folder, name)
        except FileNotFoundError:
            content = None
        if content is None or hashlib.sha256(content).hexdigest() != sha256:
            raise FitserveError(
                "damaged_model",
                f"The store's file {folder}/{name}{SUFFIXES[folder]} is "
                f"{'missing' if content is None else 'not as it was saved'}, so it was not loaded. "
                "Restore it from a backup, or train the model again.",
            )
        return content

    def report(self, name: str, sha256: str) -> Report:
        return cast(Report, unpickled(self.verified("reports", name, sha256)))


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def unpickled(verified: bytes) -> dict[str, Any]:
    data: dict[str, Any] = joblib.load(io.BytesIO(verified))
    return data
