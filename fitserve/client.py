"""A server's models, jobs and datasets."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, Unpack

from fitserve import wire
from fitserve.errors import FitserveError, FitserveWarning, Invalid
from fitserve.job import Job
from fitserve.model import Model
from fitserve.options import Json, ReadOptions, TrainOptions
from fitserve.progress import is_watched
from fitserve.tables import PART_MB, Table, Upload, in_parts, whole
from fitserve.wire import route

if TYPE_CHECKING:
    import httpx

_CONNECT_SECONDS = 10


class Client:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        progress: bool | None = None,
        retries: int = 3,
        timeout: float | None = None,
        part_mb: float = PART_MB,
        transport: "httpx.BaseTransport | None" = None,
    ) -> None:
        """`url` and `key` are FITSERVE_URL and FITSERVE_KEY by default.

        Bars show in a terminal or a notebook. `timeout` bounds a silence of the server, in
        seconds. A frame of over `part_mb` in memory is sent in parts.
        """
        import httpx  # only now, as it would double the time of `fitserve --help`

        from fitserve.connection import Connection

        self.url = (url or os.environ.get("FITSERVE_URL") or "http://127.0.0.1:8000").rstrip("/")
        key = (os.environ.get("FITSERVE_KEY", "") if key is None else key).strip()
        http = httpx.Client(
            headers={b"Authorization": f"Bearer {key}".encode()} if key else None,
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            transport=transport,
        )
        shows_progress = is_watched() if progress is None else progress
        self.connection = Connection(self.url, http, retries, shows_progress, part_mb * 2**20)

    def __repr__(self) -> str:
        return f"<fitserve.Client {self.connection.shown_url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.http.close()

    def train(
        self, table: Table | Sequence[Table], /, target: str, **options: Unpack[TrainOptions]
    ) -> Model:
        """Train on a frame or a file, or on a list of them as one table, and wait."""
        return self.submit(table, target, **options).wait()

    def submit(
        self, table: Table | Sequence[Table], /, target: str, **options: Unpack[TrainOptions]
    ) -> Job:
        """As `train`, without waiting."""
        given: Any = table if isinstance(table, list | tuple) else [table]
        parts = [part for each in given for part in in_parts(each, self.connection.part_bytes)]
        fields = {"target": target, **options}
        if len(parts) != 1:
            return self._submit_parts(parts, fields)
        state = self.connection.json("POST", "/train", "job", form=fields, upload=parts[0])
        return Job(self.connection, state)

    def submit_stored(
        self, dataset_ids: str | Sequence[str], /, target: str, **options: Unpack[TrainOptions]
    ) -> Job:
        """Train on what `upload` has stored."""
        ids = [dataset_ids] if isinstance(dataset_ids, str) else dataset_ids
        body = wire.as_job({"dataset_ids": ids, "target": target, **options})
        return Job(self.connection, self.connection.json("POST", "/jobs", "job", body=body))

    def _submit_parts(self, parts: list[Upload], fields: Json) -> Job:
        reading = {name: fields.pop(name) for name in fields.keys() & ReadOptions.__optional_keys__}
        fields, ids = wire.as_job(fields), list[str]()
        try:
            for number, part in enumerate(parts, 1):
                try:
                    ids.append(self._store(part, reading)["id"])
                except Invalid as error:  # Spark and Dask write such parts
                    if error.code != "empty_table" or (number == len(parts) and not ids):
                        raise
                    message = f"Part {number} ({part.name}) has no rows, and was left out."
                    warnings.warn(message, FitserveWarning, stacklevel=3)
            return self.submit_stored(ids, **fields)
        except BaseException:
            with suppress(FitserveError):
                for id in ids:
                    self.delete_dataset(id)
            raise

    def job(self, id: str) -> Job:
        return Job(self.connection, self.connection.get(route("jobs", id)))

    def jobs(self, status: str | None = None) -> Iterator[Job]:
        """Newest first."""
        return (Job(self.connection, x) for x in self.connection.items("/jobs", status=status))

    def model(self, ref: str) -> Model:
        """Such as `churn`, `churn:3` or `churn:prod`. It asks the server nothing yet."""
        return Model(self.connection, ref)

    def models(self, name: str | None = None) -> Iterator[Json]:
        """The card of each version, newest first."""
        return self.connection.items("/models", name=name)

    def compare(
        self,
        a: Model | str,
        b: Model | str,
        table: Table | None = None,
        /,
        metric: str | None = None,
        **options: Unpack[ReadOptions],
    ) -> Json:
        """On the labelled rows that neither learned from: the table's, or their own."""
        a, b = (each if isinstance(each, str) else each.ref for each in (a, b))
        form = {"a": a, "b": b, "metric": metric, **options}
        upload = None if table is None else whole(table)
        return self.connection.json("POST", "/compare", "none", form=form, upload=upload)

    def set_alias(self, alias: str, version: int, force: bool = False) -> Json:
        """`alias` is such as `churn:prod`."""
        body = {"version": version, "force": force}
        return self.connection.json("PUT", alias_route(alias), "change", body=body)

    def alias_history(self, alias: str) -> Iterator[Json]:
        """Each move, newest first."""
        return self.connection.items(f"{alias_route(alias)}/history")

    def delete_alias(self, alias: str) -> None:
        self.connection.json("DELETE", alias_route(alias), "change")

    def upload(self, table: Table, /, **options: Unpack[ReadOptions]) -> Json:
        """Store a table. The reply has its `id`, and shows how it was read."""
        return self._store(whole(table), options)

    def _store(self, upload: Upload, options: Mapping[str, Any]) -> Json:
        return self.connection.json("POST", "/datasets", "change", form=options, upload=upload)

    def reread(self, id: str, /, **options: Unpack[ReadOptions]) -> Json:
        """A new dataset of the same file, read with these options."""
        return self.connection.json("POST", route("datasets", id, "reread"), "change", body=options)

    def dataset(self, id: str) -> Json:
        return self.connection.get(route("datasets", id))

    def datasets(self) -> Iterator[Json]:
        return self.connection.items("/datasets")

    def delete_dataset(self, id: str) -> None:
        self.connection.json("DELETE", route("datasets", id), "change")

    def health(self) -> Json:
        return self.connection.get("/health")

    def ready(self) -> Json:
        """Raises `Unavailable` unless the database and the store answer."""
        return self.connection.get("/ready")

    def prometheus(self) -> str:
        return self.connection.content("/ops/prometheus").decode()


def alias_route(alias: str) -> str:
    name, _, own = alias.partition(":")
    if not own:
        raise Invalid("invalid_field", f"Write the alias {alias!r} with its name, as churn:prod.")
    return route("models", name, "aliases", own)
