"""Connections and transactions, alike on SQLite and Postgres.

Writers take turns, across all processes. Writes are few and short, and so no check and the change
that depends on it can be separated by another writer.
"""

import logging
import re
import secrets as random_secrets
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from app.errors import Invalid, NotFound, Unavailable, listed, quoted
from app.storage.address import connection_of
from app.storage.batches import in_batches
from app.storage.schema import counters, secrets

log = logging.getLogger(__name__)
_PACKAGE = Path(__file__).parents[1]
_WRITER_LOCK = 0x666974
_TURN_SECONDS = 60
_ROWS_IN_A_STATEMENT = 240
_NO_PRIVILEGE = "42501"
SqlRow = sa.RowMapping


class Page(NamedTuple):
    items: list[SqlRow]
    next: str | None


def new_id() -> str:
    return uuid.uuid4().hex


class Database:
    def __init__(self, location: str | Path) -> None:
        address, arguments = connection_of(location)
        self.is_sqlite = address.get_backend_name() == "sqlite"
        if self.is_sqlite:
            file = Path(address.database or "")
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists():  # closing an open database's file would drop its locks
                file.touch(0o600)
        self.engine = sa.create_engine(
            address,
            connect_args=arguments,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=lambda value: msgspec.json.encode(value).decode(),
        )
        self.now: sa.ColumnElement[float] = sa.literal_column(
            "((julianday('now') - 2440587.5) * 86400)"
            if self.is_sqlite
            else "extract(epoch from clock_timestamp())",
            sa.Double,
        )
        self._turn = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            if failure := _failure(error):
                raise failure from None
            raise

    @contextmanager
    def _own_turn(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=_TURN_SECONDS):
            detail = "The database is too slow to take all the writes. Try again shortly."
            raise Unavailable("database_unavailable", detail)
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        # The turn comes first, so that waiting writers leave the connections to the readers.
        with self._own_turn(), self.read() as connection, connection.begin():
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE"
                if self.is_sqlite
                # The timeout keeps a frozen process from holding up all the others.
                else "SET LOCAL idle_in_transaction_session_timeout = '10s'; "
                f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
            )
            yield connection

    def migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.migration import MigrationContext
        from alembic.script import ScriptDirectory

        installed = _PACKAGE / "migrations"
        folder = installed if installed.exists() else _PACKAGE.parent / "migrations"
        config = Config()
        config.set_main_option("script_location", str(folder).replace("%", "%%"))
        with self.write() as connection:
            known = {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}
            if unknown := set(MigrationContext.configure(connection).get_current_heads()) - known:
                raise Unavailable(
                    "unknown_revision",
                    f"The database is at revision {listed(unknown)}, which this release doesn't "
                    "know. Upgrade fitserve, or give it a database of its own.",
                )
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
        if not self.is_sqlite:
            return
        for _ in range(100):  # this statement doesn't wait for a busy database
            with suppress(Unavailable), self.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                break
            time.sleep(0.1)

    def secret(self, name: str) -> str:
        """A random value that is made on first use, and kept."""
        with self.write() as connection:
            value = connection.scalar(sa.select(secrets.c.value).where(secrets.c.name == name))
            if value is None:
                value = f"fs_{random_secrets.token_urlsafe(32)}"
                connection.execute(secrets.insert().values(name=name, value=value))
            return str(value)

    def page(self, query: sa.Select[Any], limit: int, cursor: str | None) -> Page:
        """Newest first."""
        number = query.selected_columns.number
        if cursor:
            if not re.fullmatch(r"[0-9]{1,9}", cursor):
                detail = f"{quoted(cursor)} is no cursor. Send a reply's `next` as it is."
                raise Invalid("invalid_field", detail)
            query = query.where(number < int(cursor))
        query = query.order_by(number.desc()).limit(limit + 1)
        with self.read() as connection:
            items = list(connection.execute(query).mappings())
        return Page(items[:limit], str(items[limit - 1]["number"]) if len(items) > limit else None)


def _failure(error: Exception) -> Unavailable | None:
    """None if the fault lies in a statement of ours, and not with the database."""
    cause = getattr(error, "orig", error)
    # Only the kind is passed on, since the driver's message may name the host and the role.
    kind = getattr(cause, "sqlite_errorname", type(cause).__name__)
    lacks_rights = getattr(cause, "sqlstate", None) == _NO_PRIVILEGE
    ours = sa.exc.ProgrammingError, sa.exc.IntegrityError, sa.exc.DataError
    if isinstance(error, ours) and not lacks_rights:
        return None
    reason = str(cause).strip().partition("\n")[0].rstrip(".")
    log.warning("The database failed: %s", reason)
    if lacks_rights:
        way_out = "Make fitserve's role the database's owner, or GRANT it CREATE on the schema."
    elif kind in ("SQLITE_FULL", "DiskFull"):
        way_out = "Free some space on its disk."
    else:
        way_out = "Try again shortly, or check FITSERVE_DATABASE_URL."
    kind = "no connection" if kind == "OperationalError" else kind
    failure = Unavailable("database_unavailable", f"The database failed: {kind}. {way_out}")
    failure.add_note(f"It said: {reason}.")  # for whoever starts the server
    return failure


def by_id(connection: sa.Connection, table: sa.Table, id: str) -> SqlRow:
    query = table.select().where(table.c.id == id)
    if id.isalnum() and (record := connection.execute(query).mappings().first()):
        return record
    kind = table.name.removesuffix("s")
    detail = f"There is no {kind} {quoted(id)}. GET /{table.name} lists them."
    raise NotFound(f"unknown_{kind}", detail)


def insert_rows(
    connection: sa.Connection, into: str, rows: Sequence[Sequence[Any]], clause: str = ""
) -> None:
    """Many to a statement: the driver would take turns at the interpreter for each of its own."""
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    for chunk in in_batches(rows, _ROWS_IN_A_STATEMENT):
        values = ",".join([f"({','.join([mark] * len(chunk[0]))})"] * len(chunk))
        cells = tuple(chain.from_iterable(chunk))
        connection.exec_driver_sql(f"INSERT INTO {into} VALUES {values} {clause}", cells)


def counter(connection: sa.Connection, name: str) -> int:
    return connection.scalar(sa.select(counters.c.value).where(counters.c.name == name)) or 0


def count_up(connection: sa.Connection, name: str) -> int:
    value = counter(connection, name) + 1
    change = counters.insert() if value == 1 else counters.update().where(counters.c.name == name)
    connection.execute(change.values(name=name, value=value))
    return value
