"""The catalogue of model versions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, cast

import sqlalchemy as sa

from app.errors import Conflict, FitserveError, Invalid, NotFound, Unavailable, listed, quoted
from app.results.cards import Card
from app.results.reports import Report
from app.storage.database import Database, Page, SqlRow, count_up, counter, new_id
from app.storage.datasets import Datasets
from app.storage.files import Store, damaged
from app.storage.handles import SavedModel
from app.storage.schema import aliases, counts, forgotten, models
from app.storage.traffic import TrafficLog

CHANGES = "catalogue"
_REF = re.compile(r"([\w.-]{1,64})(?::(?:(\d{1,9})|([A-Za-z][\w-]{0,63})))?", re.ASCII)


def ref_of(record: SqlRow) -> str:
    return f"{record['name']}:{record['version']}"


def card_of(record: SqlRow) -> Card:
    return cast(Card, record["card"])


@dataclass
class Models:
    database: Database
    store: Store
    datasets: Datasets

    def get(self, ref: str) -> SqlRow:
        with self.database.read() as connection:
            return resolve(connection, ref)

    def meanings(self, refs: Iterable[str]) -> dict[str, str]:
        """Each of these refs that still means a version, to that version's own ref."""
        names = {ref.partition(":")[0] for ref in refs}
        versions = sa.select(models.c.name, models.c.version).where(models.c.name.in_(names))
        named = sa.select(aliases.c.name, aliases.c.alias, aliases.c.version)
        found = {}
        with self.database.read() as connection:
            for name, version in connection.execute(versions.order_by(models.c.version)):
                found[name] = found[f"{name}:{version}"] = f"{name}:{version}"
            for name, alias, version in connection.execute(named.where(aliases.c.name.in_(names))):
                found[f"{name}:{alias}"] = f"{name}:{version}"
        return found

    def page(self, name: str | None, limit: int, cursor: str | None) -> Page:
        query = models.select()
        if name:
            query = query.where(models.c.name == name if _REF.fullmatch(name) else sa.false())
        return self.database.page(query, limit, cursor)

    def versions(self, name: str) -> list[int]:
        query = sa.select(models.c.version).filter_by(name=name).order_by(models.c.version)
        with self.database.read() as connection:
            return list(connection.scalars(query))

    def changes(self) -> int:
        """A number that grows whenever some ref may have changed its meaning."""
        with self.database.read() as connection:
            return counter(connection, CHANGES)

    def artifact(self, record: SqlRow) -> bytes:
        with self._unless_deleted(record):
            return self.store.verified("models", record["token"], record["model_sha256"])

    def report(self, record: SqlRow) -> Report:
        with self._unless_deleted(record):
            return self.store.report(record["token"], record["report_sha256"])

    @contextmanager
    def _unless_deleted(self, record: SqlRow) -> Iterator[None]:
        """A file that went with its version is no damage, but a 404."""
        try:
            yield
        except FitserveError:
            self.get(ref_of(record))
            raise

    def add_copy(self, record: SqlRow, model: dict[str, Any], card: Card) -> SqlRow:
        """The next version of `record`'s name, with the same report."""
        token = new_id()
        try:
            with self._unless_deleted(record):
                try:
                    self.store.copy("reports", record["token"], token)
                except FileNotFoundError:
                    raise damaged("reports", record["token"]) from None
            model_sha256 = self.store.save("models", token, model)
            saved = SavedModel(token, model_sha256, record["report_sha256"], card)
            with self.database.write() as connection:
                resolve(connection, ref_of(record))  # or else its dataset may have gone too
                origin = {key: record[key] for key in ("job_id", "dataset_id")}
                origin["created_at"] = self.database.now
                ref = add_version(connection, record["name"], saved, **origin)
                return resolve(connection, ref)
        except Exception as error:
            if getattr(error, "code", None) != "database_unavailable":  # it may yet be committed
                self.discard_files(token)
            raise

    def aliases(self, records: list[SqlRow]) -> dict[str, list[str]]:
        """By ref."""
        with self.database.read() as connection:
            return _aliases(connection, records)

    def delete(self, ref: str) -> SqlRow:
        """Only the row, so that a slow store can't hold it up. `release` takes the rest."""
        with self.database.write() as connection:
            record = resolve(connection, ref)
            if not ref.partition(":")[2].isdigit():
                detail = f"Name the exact version to delete, such as {quoted(ref_of(record))}."
                raise Invalid("version_required", detail)
            if names := _aliases(connection, [record])[ref_of(record)]:
                detail = f"{ref_of(record)} has the alias {listed(names)}."
                raise Conflict("model_in_use", f"{detail} Move or delete that first.")
            connection.execute(models.delete().where(models.c.number == record["number"]))
            connection.execute(counts.delete().filter_by(model=ref_of(record)))
            connection.execute(forgotten.insert().values(model=ref_of(record)))
            count_up(connection, CHANGES)
        return record

    def release(self, record: SqlRow) -> None:
        with suppress(Unavailable):  # it is deleted all the same, and the sweep takes the files
            self.discard_files(record["token"])
            self.datasets.release(record["job_id"])
            TrafficLog(self.database).forget_deleted()

    def discard_files(self, token: str) -> None:
        """Delete an attempt's files, unless a model's row names them."""
        with self.database.read() as connection:
            named = connection.scalar(sa.select(models.c.number).where(models.c.token == token))
        self.store.delete("progress", token)
        self.store.delete_partitions(token)
        if named is None:
            self.store.delete("models", token)
            self.store.delete("reports", token)


def add_version(connection: sa.Connection, name: str, saved: SavedModel, **row: Any) -> str:
    version = count_up(connection, f"model:{name}")
    connection.execute(models.insert().values(name=name, version=version, **saved._asdict(), **row))
    count_up(connection, CHANGES)
    return f"{name}:{version}"


def _target(name: str, alias: str) -> sa.Select[Any]:
    return sa.select(aliases.c.version).filter_by(name=name, alias=alias)


def _aliases(connection: sa.Connection, records: list[SqlRow]) -> dict[str, list[str]]:
    by_ref = defaultdict(list)
    query = aliases.select().where(aliases.c.name.in_({record["name"] for record in records}))
    for row in connection.execute(query.order_by(aliases.c.alias)).mappings():
        by_ref[ref_of(row)].append(row["alias"])
    return by_ref


def resolve(connection: sa.Connection, ref: str) -> SqlRow:
    if match := _REF.fullmatch(ref):
        name, version, alias = match.groups()
        query = models.select().where(models.c.name == name)
        if version:
            query = query.where(models.c.version == int(version))
        elif alias:
            query = query.where(models.c.version == _target(name, alias).scalar_subquery())
        newest = query.order_by(models.c.version.desc()).limit(1)
        if record := connection.execute(newest).mappings().first():
            return record
    raise NotFound("unknown_model", f"There is no model {quoted(ref)}. GET /models lists them.")
