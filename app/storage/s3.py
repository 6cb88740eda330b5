"""The store in an S3 bucket, where a finished upload is whole and durable by itself."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import fsspec
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from app.errors import Unavailable, is_disk_full
from app.settings import MB
from app.storage import scratch
from app.storage.files import Folder, Store, missing

log = logging.getLogger(__name__)
_PARTS = {"chunksize": 5 * MB, "max_concurrency": 2}  # s3fs would hold ten parts of 50 MB
_ONE_GET = {"max_concurrency": 1}  # else a HEAD goes first, and its refusal names no cause
_CLIENT = {"connect_timeout": 3, "read_timeout": 30, "retries": {"max_attempts": 1}}


@contextmanager
def _bucket() -> Iterator[Any]:
    """Endpoint and credentials come from the usual AWS settings of each process."""
    try:
        yield fsspec.filesystem("s3", use_listings_cache=False, config_kwargs=_CLIENT)
    except (OSError, BotoCoreError, ClientError) as error:
        reply = getattr(error.__cause__, "response", None) or getattr(error, "response", None)
        if is_disk_full(error) and not reply:  # ours, where a download goes
            raise
        # Only the code is passed on, since S3's message may quote a key or a signed request.
        code = reply["Error"].get("Code") if reply else type(error).__name__
        if isinstance(error, FileNotFoundError) and code != "NoSuchBucket":
            raise
        log.warning("The S3 store failed: %s", code)
        way_out = "Try again shortly, or check AWS_ENDPOINT_URL."
        if code == "NoSuchBucket":
            way_out = "Create the bucket, or mend FITSERVE_STORE."
        elif isinstance(error, PermissionError | NoCredentialsError):
            way_out = "Check the AWS credentials, and that they may list, read, write and delete."
        raise Unavailable("store_unavailable", f"The S3 store failed: {code}. {way_out}") from None


class S3Store(Store):
    def __init__(self, location: str) -> None:
        self.root = location.removeprefix("s3://").rstrip("/")

    def staging_path(self, folder: Folder) -> Path:
        return scratch.folder() / uuid.uuid4().hex

    def sync(self, staged: Path) -> None:
        """The bucket gets it only once it is whole."""

    def adopt(self, folder: Folder, name: str, staged: Path) -> None:
        with _bucket() as bucket:
            bucket.put_file(staged, self.path(folder, name), **_PARTS)

    def copy(self, folder: Folder, name: str, new_name: str) -> None:
        with _bucket() as bucket:
            bucket.cp_file(self.path(folder, name), self.path(folder, new_name))

    def read(self, folder: Folder, name: str) -> bytes:
        with _bucket() as bucket:
            return bytes(bucket.cat_file(self.path(folder, name), **_ONE_GET))

    @contextmanager
    def local(self, folder: Folder, name: str) -> Iterator[Path]:
        with NamedTemporaryFile(prefix="fitserve-") as copy:
            try:
                with _bucket() as bucket:
                    bucket.get_file(self.path(folder, name), copy.name, **_ONE_GET)
            except FileNotFoundError:
                raise missing(folder, name) from None
            yield Path(copy.name)

    def remove(self, path: str) -> None:
        with _bucket() as bucket:
            bucket.rm_file(path)

    def listing(self, folder: Folder) -> dict[str, float]:
        with _bucket() as bucket:
            found = bucket.find(f"{self.root}/{folder}", detail=True)
        return {path: info["LastModified"].timestamp() for path, info in found.items()}

    def check(self) -> None:
        with suppress(FileNotFoundError):  # the bucket is there, and the sweep will claim it
            self.read("owner", "database")
