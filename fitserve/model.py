"""A model on a server."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from fitserve import notebook
from fitserve.job import Job
from fitserve.options import EvaluateOptions, Json, ReadOptions, RetrainOptions
from fitserve.predicting import Predicting, Scored
from fitserve.tables import FilePath, Table, Upload, whole
from fitserve.wire import route

if TYPE_CHECKING:
    from fitserve.connection import Connection

When = date | str | None


class Model(Predicting):
    """`churn:3` is that version for good. `churn` and `churn:prod` are looked up at each call."""

    def __init__(self, connection: "Connection", ref: str) -> None:
        self._connection, self._part_bytes, self.ref = connection, connection.part_bytes, ref

    def __repr__(self) -> str:
        return f"<fitserve.Model {self.ref}>"

    def _repr_html_(self) -> str:
        version = Model(self._connection, (card := self.card())["ref"])
        plots = {kind: version.plot(kind) for kind in card["plots"] if kind in notebook.PLOTS}
        return notebook.model_html(card, version.metrics(max_points=2), plots)

    def card(self) -> Json:
        """Its features, settings, candidates, findings and aliases."""
        return self._connection.get(self._route())

    def metrics(
        self,
        threshold: float | None = None,
        on: Literal["held_out", "live"] | None = None,
        since: When = None,
        until: When = None,
        max_points: int | None = None,
    ) -> Json:
        """On its held-out rows, or on its answers that have outcomes."""
        asked = {"threshold": threshold, "since": since, "until": until, "max_points": max_points}
        return self._connection.get("/metrics", model=self.ref, on=on, **asked)

    def evaluate(self, table: Table, /, **options: Unpack[EvaluateOptions]) -> Json:
        """The metrics on new labelled rows."""
        path = self._route("evaluate")
        return self._connection.json("POST", path, "none", form=options, upload=whole(table))

    def coefficients(self) -> Json:
        return self._connection.get(self._route("coefficients"))

    def effects(self) -> Json:
        return self._connection.get(self._route("effects"))

    def diagnostics(self) -> Json:
        return self._connection.get(self._route("diagnostics"))

    def history(self) -> Json:
        """The learning curve."""
        return self._connection.get(self._route("history"))

    def thresholds(self, **goals: float) -> Json:
        """The goals are `min_precision`, `min_recall`, `cost_fp` and `cost_fn`."""
        return self._connection.get(self._route("thresholds"), **goals)

    def plot(self, kind: str, format: Literal["png", "svg"] = "png", **options: Any) -> bytes:
        """One of the card's `plots`. It may take `threshold`, `per_row`, `since` and `until`."""
        return self._connection.content(self._route("plots", f"{kind}.{format}"), **options)

    def drift(
        self,
        table: Table | None = None,
        /,
        since: When = None,
        until: When = None,
        **options: Unpack[ReadOptions],
    ) -> Json:
        """Served rows, or a table's, against the training rows."""
        path, asked = self._route("drift"), {"since": since, "until": until, **options}
        if table is None:
            return self._connection.get(path, **asked)
        return self._connection.json("POST", path, "none", form=asked, upload=whole(table))

    def add_outcomes(self, ids: Iterable[str | int], outcomes: Iterable[Any]) -> Json:
        """The true values of rows that were predicted with these ids."""
        body = {"ids": ids, "outcomes": outcomes}
        return self._connection.json("POST", self._route("outcomes"), "none", body=body)

    def add_outcomes_from(
        self,
        table: Table,
        /,
        id_column: str,
        outcome_column: str | None = None,
        **options: Unpack[ReadOptions],
    ) -> Json:
        path = self._route("outcomes")
        form = {"id_column": id_column, "outcome_column": outcome_column, **options}
        return self._connection.json("POST", path, "none", form=form, upload=whole(table))

    def retrain(self, table: Table | None = None, /, **options: Unpack[RetrainOptions]) -> "Model":
        """The name's next version, with this one's settings, on its data and the table."""
        return self.submit_retrain(table, **options).wait()

    def submit_retrain(
        self, table: Table | None = None, /, **options: Unpack[RetrainOptions]
    ) -> Job:
        path, upload = self._route("retrain"), None if table is None else whole(table)
        state = self._connection.json("POST", path, "job", form=options, upload=upload)
        return Job(self._connection, state)

    def with_threshold(self, threshold: float) -> "Model":
        """A new version, with the same weights."""
        body = {"threshold": threshold}
        card = self._connection.json("POST", self._route("versions"), "change", body=body)
        return Model(self._connection, card["ref"])

    def release(self, alias: str, force: bool = False) -> Json:
        """Point an alias of its name, such as `prod`, at this version."""
        card = self.card()
        path = route("models", card["name"], "aliases", alias)
        body = {"version": card["version"], "force": force}
        return self._connection.json("PUT", path, "change", body=body)

    def download(self, path: FilePath) -> Path:
        """Save the file that `fitserve.load` reads."""
        return _saved(self._connection.content(self._route("artifact")), path)

    def export_onnx(self, path: FilePath) -> Path:
        return _saved(self._connection.content(self._route("export.onnx")), path)

    def export_sql(self, dialect: str | None = None, table: str | None = None) -> str:
        """A SELECT that scores the rows of `table`."""
        path = self._route("export.sql")
        return self._connection.content(path, dialect=dialect, table=table).decode()

    def delete(self) -> None:
        """Only an exact version can be deleted."""
        self._connection.json("DELETE", self._route(), "change")

    def _route(self, *parts: str) -> str:
        return route("models", self.ref, *parts)

    @contextmanager
    def _score(self, upload: Upload, fields: Json) -> Iterator[Scored]:
        with self._connection.reply(
            "POST", "/predict/file", "prediction", form=fields, upload=upload, stream=True
        ) as reply:
            findings = json.loads(reply.headers["Fitserve-Findings"])
            yield Scored(reply.headers["Fitserve-Model"], findings, reply.iter_bytes())

    def _answer(self, body: Json) -> Json:
        return self._connection.json("POST", "/predict", "prediction", body=body)


def _saved(content: bytes, path: FilePath) -> Path:
    (file := Path(path).expanduser()).write_bytes(content)
    return file
