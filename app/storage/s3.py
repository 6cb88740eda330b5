"""The store in an S3 bucket, where a finished upload is whole and durable by itself."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, gettempdir
from typing import Any

import fsspec
from botocore.exceptions import BotoCoreError, ClientError

from app.errors import Unavailable
from app.storage.files import Folder, Store

_CLIENT = {"connect_timeout": 3, "read_timeout": 30, "retries": {"max_attempts": 1}}


@contextmanager
def _bucket() -> Iterator[Any]:
    """Endpoint and credentials come from the usual AWS settings of each process."""
    try:
        yield fsspec.filesystem("s3", use_listings_cache=False, config_kwargs=_CLIENT)
    except FileNotFoundError:
        raise
    except (OSError, BotoCoreError, ClientError) as error:
        detail = f"The store isn't answering ({type(error).__name__}). Try again shortly."
        raise Unavailable("store_unavailable", detail) from None


class S3Store(Store):
    def __init__(self, location: str) -> None:
        self.root = location.removeprefix("s3://").rstrip("/")

    def staging_path(self, folder: Folder) -> Path:
        return Path(gettempdir(), f"fitserve-{uuid.uuid4().hex}")

    def adopt(self, folder: Folder, name: str, staged: Path) -> None:
        with _bucket() as bucket:
            bucket.put_file(staged, self.path(folder, name))

    def read(self, folder: Folder, name: str) -> bytes:
        with _bucket() as bucket:
            return bytes(bucket.cat_file(self.path(folder, name)))

    @contextmanager
    def local(self, folder: Folder, name: str) -> Iterator[Path]:
        with NamedTemporaryFile(prefix="fitserve-") as copy:
            with _bucket() as bucket:
                bucket.get_file(self.path(folder, name), copy.name)
            yield Path(copy.name)

    def remove(self, path: str) -> None:
        with _bucket() as bucket:
            bucket.rm_file(path)

    def listing(self, folder: Folder) -> dict[str, float]:
        with _bucket() as bucket:
            found = bucket.find(f"{self.root}/{folder}", detail=True)
        return {path: info["LastModified"].timestamp() for path, info in found.items()}

    def check(self) -> None:
        with _bucket() as bucket:
            if not bucket.exists(self.path("owner", "database")):
                raise OSError("the bucket is gone")
