"""Uploaded files, kept as they came, with the options to read them by."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from app.errors import Conflict, Unavailable
from app.results.datasets import Description
from app.results.jobs import UNFINISHED
from app.storage.database import Database, Page, SqlRow, by_id, new_id
from app.storage.files import Store, missing
from app.storage.handles import StoredFile
from app.storage.schema import datasets, job_parts, jobs, models
from app.tables.options import ReadOptions


def stored_file(dataset: SqlRow) -> StoredFile:
    return StoredFile(
        dataset["id"], dataset["filename"], ReadOptions.parse(dataset["options"]), dataset["bytes"]
    )


def file_to_train_on(dataset: SqlRow) -> StoredFile:
    """If it has been found to be UTF-8, that needn't be found out again."""
    file = stored_file(dataset)
    if (dataset["description"] or {}).get("detected", {}).get("encoding") != "utf-8":
        return file
    return file._replace(options=file.options.model_copy(update={"encoding": "utf-8"}))


@dataclass
class Datasets:
    database: Database
    store: Store

    @contextmanager
    def receiving(
        self, staged: Path, filename: str, options: dict[str, Any]
    ) -> Iterator[dict[str, Any]]:
        """Store a file and give the row to insert for it. If that fails, the file goes."""
        id, size = new_id(), staged.stat().st_size
        self.store.adopt("datasets", id, staged)
        with self._new_row(id, filename, size, options) as row:
            yield row

    def add_copy(self, source: SqlRow, options: dict[str, Any], description: Description) -> SqlRow:
        """It has a file of its own, so that either can be deleted."""
        try:
            self.store.copy("datasets", source["id"], id := new_id())
        except FileNotFoundError:
            self.get(source["id"])  # a 404, if its file went because it did
            raise missing("datasets", source["id"]) from None
        with self._new_row(id, source["filename"], source["bytes"], options) as row:
            return self.add(row, description)

    @contextmanager
    def _new_row(
        self, id: str, filename: str, size: int, options: dict[str, Any]
    ) -> Iterator[dict[str, Any]]:
        row = {"id": id, "filename": filename, "bytes": size, "options": options}
        try:
            yield row | {"created_at": self.database.now}
        except Unavailable:
            raise  # the row may have been committed even so
        except BaseException:
            self.store.delete("datasets", id)
            raise

    def add(self, row: dict[str, Any], description: Description) -> SqlRow:
        with self.database.write() as connection:
            connection.execute(datasets.insert().values(**row, temporary=False))
            set_description(connection, row["id"], description)
            return by_id(connection, datasets, row["id"])

    def get(self, id: str) -> SqlRow:
        with self.database.read() as connection:
            return by_id(connection, datasets, id)

    def page(self, limit: int, cursor: str | None) -> Page:
        return self.database.page(sa.select(*_SHORT), limit, cursor)

    def delete(self, id: str) -> None:
        """Only the row, so that a slow store can't hold it up."""
        with self.database.write() as connection:
            by_id(connection, datasets, id)
            if job := _unfinished_job(connection, id):
                detail = f"Job {job} still needs this dataset. Wait for it, or cancel it."
                raise Conflict("dataset_in_use", detail)
            connection.execute(datasets.delete().where(datasets.c.id == id))

    def of_job(self, job_id: str, described: bool = False) -> list[SqlRow | None]:
        """The parts of its table, in order. None stands for one that was deleted."""
        joined = job_parts.outerjoin(datasets, datasets.c.id == job_parts.c.dataset_id)
        columns = datasets.c if described else _SHORT
        query = sa.select(*columns).select_from(joined).where(job_parts.c.job_id == job_id)
        with self.database.read() as connection:
            rows = connection.execute(query.order_by(job_parts.c.place)).mappings()
            return [row if row["id"] else None for row in rows]

    def release(self, job_id: str) -> None:
        """Delete those of its parts that no model or job needs, unless /datasets made them."""
        own = sa.select(job_parts.c.dataset_id).filter_by(job_id=job_id)
        unused = datasets.delete().where(datasets.c.id.in_(own), UNUSED)
        with suppress(Unavailable):  # then the sweep will
            with self.database.write() as connection:
                gone = connection.scalars(unused.returning(datasets.c.id)).all()
            for id in gone:
                self.store.delete("datasets", id)


_SHORT = [column for column in datasets.c if column.name != "description"]
_IS_PART = job_parts.c.dataset_id == datasets.c.id
_OF_UNFINISHED_JOB = job_parts.c.job_id == jobs.c.id, jobs.c.status.in_(UNFINISHED)
UNUSED = sa.and_(
    datasets.c.temporary,
    ~sa.exists().where(_IS_PART, job_parts.c.job_id == models.c.job_id),
    ~sa.exists().where(_IS_PART, *_OF_UNFINISHED_JOB),
)


def set_description(connection: sa.Connection, id: str, description: Description) -> None:
    change = datasets.update().where(datasets.c.id == id, datasets.c.rows.is_(None))
    connection.execute(change.values(description=description, rows=description["rows"]))


def _unfinished_job(connection: sa.Connection, id: str) -> str | None:
    query = sa.select(jobs.c.id).where(job_parts.c.dataset_id == id, *_OF_UNFINISHED_JOB)
    job: str | None = connection.scalar(query)
    return job
