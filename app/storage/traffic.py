"""What served models were asked and answered: hourly counts, answers by id, and their outcomes."""

import time
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from app.errors import TooLarge
from app.model.arrays import Ints
from app.storage.batches import BATCH_ROWS, append_rows, in_batches
from app.storage.database import Database, insert_rows
from app.storage.handles import Answer
from app.storage.schema import answers, counts, forgotten, models, outcomes

HOUR = 3600
_REF = models.c.name + ":" + sa.cast(models.c.version, sa.String)
_PAUSE_SECONDS = 0.005


class Window(NamedTuple):
    since: float
    until: float


@dataclass
class TrafficLog:
    database: Database

    def add_counts(self, by_ref_and_hour: Mapping[tuple[str, int], Ints]) -> None:
        with self.database.write() as connection:
            existing = _existing(connection, {ref for ref, _ in by_ref_and_hour})
            for (ref, hour), slots in by_ref_and_hour.items():
                if ref in existing:
                    removal = counts.delete().filter_by(model=ref, hour=hour)
                    if earlier := connection.scalar(removal.returning(counts.c.slots)):
                        slots = slots + _unpacked(earlier)
                    packed = zlib.compress(slots.astype("<i8").tobytes(), 1)
                    connection.execute(counts.insert().values(model=ref, hour=hour, slots=packed))

    def counts(self, ref: str, size: int, window: Window) -> Ints:
        """Of the hours that the window touches."""
        hours = counts.c.hour > window.since / HOUR - 1, counts.c.hour < window.until / HOUR
        query = sa.select(counts.c.slots).where(counts.c.model == ref, *hours)
        with self.database.read() as connection:
            return sum(map(_unpacked, connection.scalars(query)), np.zeros(size, np.int64))

    def busiest(self, since: float, most: int) -> list[str]:
        """The versions that were asked in the most hours."""
        query = sa.select(counts.c.model).where(counts.c.hour > since / HOUR - 1)
        query = query.group_by(counts.c.model).order_by(sa.func.count().desc(), counts.c.model)
        with self.database.read() as connection:
            return list(connection.scalars(query.limit(most)))

    def add_answers(self, batch: Sequence[Answer]) -> None:
        with self.database.write() as connection:
            existing = _existing(connection, {answer[0] for answer in batch})
            kept = [answer for answer in batch if answer[0] in existing]
            insert_rows(connection, "answers (model, id, at, scores)", kept)

    def add_outcomes(self, name: str, batch: Sequence[tuple[str, str]]) -> int:
        """Of distinct ids. One that has an outcome gets the new one. Returns how many match."""
        now = time.time()
        with self.database.write() as connection:
            rows = [(name, id, outcome, now) for id, outcome in batch]
            replacing = "ON CONFLICT (name, id) DO UPDATE SET outcome = excluded.outcome"
            insert_rows(connection, "outcomes (name, id, outcome, at)", rows, replacing)
        has_answers = sa.exists().where(answers.c.model == _REF)
        with self.database.read() as connection:
            refs = connection.scalars(sa.select(_REF).where(models.c.name == name, has_answers))
            query = sa.select(sa.func.count(answers.c.id.distinct())).where(
                answers.c.model.in_(refs.all()), answers.c.id.in_(sa.bindparam("ids"))
            )
            by_chunk = in_batches((id for id, _ in batch), 1000)
            return sum(connection.scalar(query, {"ids": ids}) or 0 for ids in by_chunk)

    def write_labelled(self, ref: str, window: Window, most: int, path: Path) -> int:
        """For each id with an outcome: its last answer before that came, or else its first."""
        is_late, gap = answers.c.at > outcomes.c.at, sa.func.abs(answers.c.at - outcomes.c.at)
        order = is_late, gap, answers.c.number.desc()
        rank = sa.func.row_number().over(partition_by=outcomes.c.id, order_by=order).label("rank")
        pairs = sa.select(outcomes.c.outcome, answers.c.at, answers.c.scores, rank)
        ranked = pairs.where(
            outcomes.c.name == ref.partition(":")[0],
            answers.c.model == ref,
            # As an expression, the id can't be looked up among outcomes, which are the fewer.
            answers.c.id == outcomes.c.id + "",
        ).subquery()
        query = sa.select("[" + ranked.c.outcome + "," + ranked.c.scores + "]").where(
            ranked.c.rank == 1, ranked.c.at >= window.since, ranked.c.at < window.until
        )
        rows = 0
        path.touch()
        with self.database.read() as connection:
            result = connection.execution_options(yield_per=BATCH_ROWS).scalars(query)
            for batch in result.partitions():
                if (rows := rows + len(batch)) > most:
                    detail = f"Over {most:,} answers have outcomes. Narrow since and until, or"
                    raise TooLarge("too_large", f"{detail} raise FITSERVE_MAX_EVALUATED_CELLS.")
                append_rows(path, batch)
        return rows

    def forget_deleted(self) -> None:
        """The answers of deleted versions, and the outcomes of names that have none left."""
        with self.database.read() as connection:
            refs = connection.scalars(sa.select(forgotten.c.model)).all()
        for ref in refs:
            name = ref.partition(":")[0]
            self._remove(answers.c.number, answers.c.model == ref)
            is_last = ~sa.exists().where(models.c.name == name)
            self._remove(outcomes.c.number, outcomes.c.name == name, is_last)
            with self.database.write() as connection:
                connection.execute(forgotten.delete().filter_by(model=ref))

    def expire(self, before: float) -> None:
        """Rows are numbered in about the order of their times, so only the first need a look."""
        with self.database.write() as connection:
            connection.execute(counts.delete().where(counts.c.hour < before // HOUR))
        for table in (answers, outcomes):
            first = sa.select(table.c.number).order_by(table.c.number).limit(BATCH_ROWS)
            self._repeat(table.delete().where(table.c.number.in_(first), table.c.at < before))

    def _remove(self, key: sa.Column[Any], *conditions: Any) -> None:
        some = sa.select(key).where(*conditions).limit(BATCH_ROWS)
        self._repeat(key.table.delete().where(key.in_(some)))

    def _repeat(self, removal: sa.Delete) -> None:
        while True:
            with self.database.write() as connection:
                if not connection.execute(removal).rowcount:
                    return
            time.sleep(_PAUSE_SECONDS)  # SQLite keeps no queue of other processes' writers


def _existing(connection: sa.Connection, refs: set[str]) -> set[str]:
    """Nothing is kept for a version that was deleted meanwhile."""
    names = {ref.partition(":")[0] for ref in refs}
    return set(connection.scalars(sa.select(_REF).where(models.c.name.in_(names), _REF.in_(refs))))


def _unpacked(packed: bytes) -> Ints:
    return np.frombuffer(zlib.decompress(packed), "<i8")
