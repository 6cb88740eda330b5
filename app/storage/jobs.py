"""The job rows: a queue that outlives any process.

queued -> running -> succeeded | failed | cancelled, and running -> queued when an attempt is lost.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.errors import Conflict, FitserveError, QueueFull
from app.results.datasets import Description
from app.results.jobs import UNFINISHED, JobResult, Problem, Status, as_problem
from app.storage.database import Database, Page, SqlRow, by_id, new_id
from app.storage.datasets import Datasets, set_description
from app.storage.handles import SavedModel
from app.storage.models import add_version
from app.storage.schema import datasets, job_parts, jobs

MOST_ATTEMPTS = 3


class Retry(NamedTuple):
    """What makes a repeated request recognisable."""

    idempotency_key: str
    fingerprint: str


@dataclass
class Jobs:
    database: Database
    datasets: Datasets
    lease_seconds: float
    most_queued: int

    def add(
        self,
        name: str,
        spec: dict[str, Any],
        parts: Sequence[str | dict[str, Any]],
        retry: Retry | None = None,
        base: dict[str, Any] | None = None,
    ) -> SqlRow:
        """Queue a job. Each part is a stored dataset's id, or the row of a new one."""
        id, ids = new_id(), [part["id"] if isinstance(part, dict) else part for part in parts]
        with self.database.write() as connection:
            if earlier := _earlier(connection, retry):
                return earlier
            self._check_room(connection)
            for part in parts:
                if isinstance(part, dict):
                    connection.execute(datasets.insert().values(**part, temporary=True))
                else:
                    by_id(connection, datasets, part)
            row = {"id": id, "name": name, "spec": spec, "dataset_id": ids[-1], "base": base}
            row |= {"status": Status.QUEUED, **(retry._asdict() if retry else {})}
            connection.execute(
                jobs.insert().values(**row, progress=0, attempts=0, created_at=self.database.now)
            )
            places = [{"job_id": id, "place": i, "dataset_id": x} for i, x in enumerate(ids)]
            connection.execute(job_parts.insert(), places)
            return by_id(connection, jobs, id)

    def earlier(self, retry: Retry | None) -> SqlRow | None:
        """The job that this very request has already made."""
        with self.database.read() as connection:
            return _earlier(connection, retry)

    def check_room(self) -> None:
        with self.database.read() as connection:
            self._check_room(connection)

    def _check_room(self, connection: sa.Connection) -> None:
        query = sa.select(sa.func.count()).where(jobs.c.status == Status.QUEUED)
        if (connection.scalar(query) or 0) >= self.most_queued:
            detail = f"The queue holds its limit of {self.most_queued:,} jobs. Try again shortly."
            raise QueueFull("queue_full", detail)

    def counts(self) -> dict[str, int]:
        query = sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status)
        with self.database.read() as connection:
            return {row[0]: row[1] for row in connection.execute(query)}

    def unfinished(self) -> dict[str, SqlRow]:
        """By id, and only as much of each as tells how far it has come."""
        state = jobs.c["id", "status", "stage", "progress", "attempts", "token", "result"]
        query = sa.select(*state).where(jobs.c.status.in_(UNFINISHED))
        with self.database.read() as connection:
            return {job["id"]: job for job in connection.execute(query).mappings()}

    def get(self, id: str) -> SqlRow:
        with self.database.read() as connection:
            return by_id(connection, jobs, id)

    def page(self, status: Status | None, limit: int, cursor: str | None) -> Page:
        query = jobs.select().where(jobs.c.status == status) if status else jobs.select()
        return self.database.page(query, limit, cursor)

    def cancel(self, id: str) -> SqlRow:
        with self.database.write() as connection:
            status = by_id(connection, jobs, id)["status"]
            if status in UNFINISHED:
                connection.execute(self._ending(Status.CANCELLED).where(jobs.c.id == id))
            elif status != Status.CANCELLED:
                raise Conflict("job_finished", f"Job {id} has already {status}.")
            return by_id(connection, jobs, id)

    def claim(self) -> SqlRow | None:
        """Start an attempt at the oldest queued job."""
        oldest = sa.select(sa.func.min(jobs.c.number)).where(jobs.c.status == Status.QUEUED)
        with self.database.read() as connection:
            if connection.scalar(oldest) is None:  # spares an idle server the writers' lock
                return None
        now = self.database.now
        change = jobs.update().where(jobs.c.number == oldest.scalar_subquery())
        change = change.values(
            status=Status.RUNNING,
            token=new_id(),
            attempts=jobs.c.attempts + 1,
            lease_until=now + self.lease_seconds,
            started_at=now,
        )
        with self.database.write() as connection:
            return connection.execute(change.returning(jobs)).mappings().first()

    def heartbeat(self, job: SqlRow, stage: str | None, progress: float) -> bool:
        """Extend the lease. False means that the job was cancelled or taken over."""
        change = jobs.update().values(
            stage=stage, progress=progress, lease_until=self.database.now + self.lease_seconds
        )
        with self.database.write() as connection:
            return bool(connection.execute(change.where(_held(job))).rowcount)

    def succeed(self, job: SqlRow, saved: SavedModel, description: Description | None) -> None:
        with self.database.write() as connection:
            ending = self._ending(Status.SUCCEEDED, progress=1).where(_held(job))
            if not connection.execute(ending).rowcount:
                return
            origin = {"job_id": job["id"], "dataset_id": job["dataset_id"]}
            origin["created_at"] = self.database.now
            ref = add_version(connection, job["name"], saved, **origin)
            card = saved.card
            result = JobResult(model=ref, summary=card["summary"], findings=card["findings"])
            connection.execute(jobs.update().where(jobs.c.id == job["id"]).values(result=result))
            if description:
                set_description(connection, job["dataset_id"], description)

    def fail(self, job: SqlRow, error: Problem, *conditions: Any) -> None:
        with self.database.write() as connection:
            ending = self._ending(Status.FAILED, error=error)
            connection.execute(ending.where(_held(job), *conditions))
        self.datasets.release(job["id"])

    def retry(self, job: SqlRow, cause: FitserveError, *conditions: Any) -> None:
        """Queue a job whose attempt was lost, or fail it with the cause if that was the last."""
        if job["attempts"] < MOST_ATTEMPTS:
            self._requeue(job, job["attempts"], *conditions)
        else:
            detail = f"The job was tried {MOST_ATTEMPTS} times. The last time, {cause}."
            self.fail(job, as_problem(type(cause)(cause.code, detail)), *conditions)

    def hand_back(self, job: SqlRow) -> None:
        """Queue a job again without counting the attempt against it."""
        self._requeue(job, job["attempts"] - 1)

    def recover_abandoned(self) -> bool:
        """Whether there were any."""
        expired = jobs.c.lease_until < self.database.now
        with self.database.read() as connection:
            query = jobs.select().where(jobs.c.status == Status.RUNNING, expired)
            abandoned = connection.execute(query).mappings().all()
        cause = FitserveError("worker_lost", "the server that ran it stopped answering")
        for job in abandoned:
            self.retry(job, cause, expired)
        return bool(abandoned)

    def _requeue(self, job: SqlRow, attempts: int, *conditions: Any) -> None:
        change = jobs.update().values(
            status=Status.QUEUED, attempts=attempts, token=None, stage=None, progress=0
        )
        with self.database.write() as connection:
            connection.execute(change.where(_held(job), *conditions))

    def _ending(self, status: Status, **values: Any) -> sa.Update:
        ended = {"status": status, "stage": None, "finished_at": self.database.now}
        return jobs.update().values(**ended, **values)


def _earlier(connection: sa.Connection, retry: Retry | None) -> SqlRow | None:
    if retry is None:
        return None
    query = jobs.select().where(jobs.c.idempotency_key == retry.idempotency_key)
    job = connection.execute(query).mappings().first()
    if job and job["fingerprint"] != retry.fingerprint:
        detail = f"This Idempotency-Key made job {job['id']} from another request. Use a new key."
        raise Conflict("idempotency_key_reused", detail)
    return job


def _held(job: SqlRow) -> sa.ColumnElement[bool]:
    return sa.and_(
        jobs.c.id == job["id"], jobs.c.status == Status.RUNNING, jobs.c.token == job["token"]
    )
