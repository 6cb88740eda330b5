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
from app.storage.files import Store
from app.storage.schema import datasets, jobs, models


@dataclass
class Datasets:
    database: Database
    store: Store

    def staging_path(self) -> Path:
        return self.store.staging_path("datasets")

    @contextmanager
    def receiving(
        self, staged: Path, filename: str, options: dict[str, Any]
    ) -> Iterator[dict[str, Any]]:
        """Store a file and give the row to insert for it. If that fails, the file goes."""
        id, size = new_id(), staged.stat().st_size
        self.store.adopt("datasets", id, staged)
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
        short = (column for column in datasets.c if column.name != "description")
        return self.database.page(sa.select(*short), limit, cursor)

    def delete(self, id: str) -> None:
        """Only the row, so that a slow store can't hold it up."""
        with self.database.write() as connection:
            by_id(connection, datasets, id)
            if job := _unfinished_job(connection, id):
                detail = f"Job {job} still needs this dataset. Wait for it, or cancel it."
                raise Conflict("dataset_in_use", detail)
            connection.execute(datasets.delete().where(datasets.c.id == id))

    def release(self, id: str | None) -> None:
        """Delete a dataset that /train made, if no model or job needs it. Else the sweep will."""
        unused = datasets.delete().where(datasets.c.id == id, UNUSED)
        with suppress(Unavailable):
            with self.database.write() as connection:
                gone = connection.execute(unused).rowcount
            if id and gone:
                self.store.delete("datasets", id)


UNUSED = sa.and_(
    datasets.c.temporary,
    ~sa.exists().where(models.c.dataset_id == datasets.c.id),
    ~sa.exists().where(jobs.c.dataset_id == datasets.c.id, jobs.c.status.in_(UNFINISHED)),
)


def set_description(connection: sa.Connection, id: str, description: Description) -> None:
    change = datasets.update().where(datasets.c.id == id, datasets.c.rows.is_(None))
    connection.execute(change.values(description=description, rows=description["rows"]))


def _unfinished_job(connection: sa.Connection, id: str) -> str | None:
    query = sa.select(jobs.c.id).where(jobs.c.dataset_id == id, jobs.c.status.in_(UNFINISHED))
    job: str | None = connection.scalar(query)
    return job
