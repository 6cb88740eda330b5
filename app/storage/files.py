"""The store: uploads, models and reports, each written whole or not at all."""

import hashlib
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkstemp
from typing import IO, Any, Literal

import joblib

from app.errors import FitserveError, Unavailable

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

    def write(self, folder: Folder, name: str, source: IO[bytes]) -> None:
        path = Path(self.path(folder, name))
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, part = mkstemp(".part", f"{name}.", path.parent)
        try:
            with open(handle, "wb") as file:
                shutil.copyfileobj(source, file, 2**20)
                file.flush()
                os.fsync(handle)
            os.replace(part, path)
        finally:
            Path(part).unlink(missing_ok=True)
        directory = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)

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

    def save(self, folder: Folder, name: str, data: dict[str, Any]) -> str:
        """Write plain data as a joblib file, and return its SHA-256."""
        buffer = io.BytesIO()
        joblib.dump(data, buffer)
        buffer.seek(0)
        self.write(folder, name, buffer)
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

    def load(self, folder: Folder, name: str, sha256: str) -> dict[str, Any]:
        return unpickled(self.verified(folder, name, sha256))


def unpickled(verified: bytes) -> dict[str, Any]:
    data: dict[str, Any] = joblib.load(io.BytesIO(verified))
    return data
