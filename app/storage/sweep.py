"""Removes what crashes leave behind: files that no row names and no job is writing."""

import logging
import re
import time

import sqlalchemy as sa

from app.results.jobs import UNFINISHED, Status
from app.storage.database import Database
from app.storage.datasets import UNUSED
from app.storage.files import Folder, Store
from app.storage.schema import datasets, job_parts, jobs, models

log = logging.getLogger(__name__)
_FOLDERS: tuple[Folder, ...] = ("datasets", "models", "reports", "progress", "partitions")
_OUR_FILE = re.compile(r".*/([0-9a-f]{32})\b[^/]*")
_JOB_RETENTION_SECONDS = 90 * 86400


def claim_store(database: Database, store: Store) -> bool:
    """Whether the store belongs to this database. To any other, every file would look orphaned."""
    identity = database.secret("identity").encode()
    try:
        return store.read("owner", "database") == identity
    except FileNotFoundError:
        with database.read() as connection:
            knows_files = connection.scalar(sa.select(models.c.number).limit(1)) is not None
        if not knows_files and (store.listing("models") or store.listing("datasets")):
            identity = b"unknown"
        store.write("owner", "database", identity)
        return identity != b"unknown"


def sweep(database: Database, store: Store, grace_seconds: float) -> None:
    """`grace_seconds` covers a file that is stored but whose row is yet to come."""
    if not claim_store(database, store):
        log.warning("The store was made with another database, so it isn't swept.")
        return
    files = {path: at for folder in _FOLDERS for path, at in store.listing(folder).items()}
    with database.write() as connection:  # one snapshot, as a token passes from job to model
        connection.execute(datasets.delete().where(UNUSED))
        connection.execute(
            jobs.delete().where(
                jobs.c.status.not_in(UNFINISHED),
                jobs.c.finished_at < database.now - _JOB_RETENTION_SECONDS,
                ~sa.exists().where(models.c.job_id == jobs.c.id),
            )
        )
        is_orphan = ~sa.exists().where(jobs.c.id == job_parts.c.job_id)
        connection.execute(job_parts.delete().where(is_orphan))
        running = sa.select(jobs.c.token).where(jobs.c.status == Status.RUNNING)
        names = running.union(sa.select(models.c.token), sa.select(datasets.c.id))
        named, in_use = (set(connection.scalars(query)) for query in (names, running))
    for path, modified in files.items():
        if not (match := _OUR_FILE.fullmatch(path)):
            continue
        # A partition is named after a running attempt from the start, so it needs no grace.
        if path.rpartition("/")[0].endswith("/partitions") and not path.endswith(
            f"/{match[1]}.part"
        ):
            is_left_behind = match[1] not in in_use
        else:
            is_left_behind = match[1] not in named and modified < time.time() - grace_seconds
        if is_left_behind:
            store.remove(path)
