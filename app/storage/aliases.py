"""Aliases: names for one version at a time, with the history of their moves."""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from app.errors import Conflict, listed, quoted
from app.model.names import match_names
from app.results.cards import Card
from app.storage.database import Database, Page, count_up
from app.storage.models import CHANGES, card_of, resolve
from app.storage.schema import alias_moves, aliases


@dataclass
class Aliases:
    database: Database

    def move(self, name: str, alias: str, version: int, force: bool) -> int | None:
        """Returns the version that it pointed at before."""
        with self.database.write() as connection:
            new = card_of(resolve(connection, f"{name}:{version}"))
            query = sa.select(aliases.c.version).filter_by(name=name, alias=alias)
            previous: int | None = connection.scalar(query)
            if previous == version:
                return previous
            old = card_of(resolve(connection, f"{name}:{previous or version}"))
            if (breaks := list(_breaks(old, new))) and not force:
                raise Conflict(
                    "breaking_change",
                    f"Callers of {name}:{alias} would break: version {version} "
                    f"{', and '.join(breaks)}. Update them, then send force=true.",
                )
            self._record(connection, name, alias, version, previous, forced=bool(breaks))
            connection.execute(aliases.insert().values(name=name, alias=alias, version=version))
        return previous

    def remove(self, name: str, alias: str) -> None:
        with self.database.write() as connection:
            previous = resolve(connection, f"{name}:{alias}")["version"]
            self._record(connection, name, alias, None, previous, forced=False)

    def history(self, name: str, alias: str, limit: int, cursor: str | None) -> Page:
        page = self.database.page(
            alias_moves.select().filter_by(name=name, alias=alias), limit, cursor
        )
        if not (page.items or cursor):
            with self.database.read() as connection:
                resolve(connection, f"{name}:{alias}")
        return page

    def _record(
        self,
        connection: sa.Connection,
        name: str,
        alias: str,
        version: int | None,
        previous: int | None,
        forced: bool,
    ) -> None:
        """Takes the alias from where it was."""
        connection.execute(aliases.delete().filter_by(name=name, alias=alias))
        move = {"version": version, "previous": previous, "forced": forced}
        connection.execute(
            alias_moves.insert().values(
                name=name, alias=alias, **move, created_at=self.database.now
            )
        )
        count_up(connection, CHANGES)


def _breaks(old: Card, new: Card) -> Iterator[str]:
    before, after = ([feature["name"] for feature in card["features"]] for card in (old, new))
    sent = match_names(after, before)
    if needed := [name for name in after if name not in sent]:
        yield f"needs {listed(needed)}"
    elif len(before) == len(after) and [sent[name] for name in after] != before:
        yield "takes its columns in another order, so rows sent as arrays would be misread"
    if old["task"] != new["task"]:
        yield f"does {new['task']} in place of {old['task']}"
    elif repr(old["classes"]) != repr(new["classes"]):  # true is not 1 to a caller
        yield f"has the classes {listed(new['classes'] or ())} for {listed(old['classes'] or ())}"
    elif old["positive_class"] != new["positive_class"]:
        was = quoted(old["positive_class"])
        yield f"has the positive class {quoted(new['positive_class'])} for {was}"
