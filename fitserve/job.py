"""A training job."""

import json
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fitserve import progress
from fitserve.errors import Cancelled, Unreachable, error_of
from fitserve.options import Json
from fitserve.wire import route

if TYPE_CHECKING:
    from fitserve.connection import Connection
    from fitserve.model import Model

_POLL_SECONDS = 0.5


class Job:
    def __init__(self, connection: "Connection", state: Json) -> None:
        self._connection = connection
        self.id: str = state["id"]
        self.state = state
        """As the server last gave it: `status`, `progress`, `summary`, `findings` and more."""

    def __repr__(self) -> str:
        return f"<fitserve.Job {self.id}: {self.state['status']}>"

    @property
    def has_ended(self) -> bool:
        return self.state["status"] not in ("queued", "running")

    def refresh(self, wait: float = 0) -> Json:
        self.state = self._connection.get(route("jobs", self.id), wait=wait)
        return self.state

    def follow(self, timeout: float | None = None) -> Json:
        """Its state once it has ended, in whichever way."""
        start = time.monotonic()
        with progress.bar(self._connection.shows_progress) as update:
            while not self.has_ended:
                if timeout is not None and time.monotonic() - start >= timeout:
                    raise TimeoutError(f"Job {self.id} runs on after {timeout:g} s.")
                stage = self.state["stage"] or self.state["status"]
                update(stage.capitalize(), self.state["progress"])
                self.refresh(_POLL_SECONDS)
        return self.state

    def wait(self, timeout: float | None = None) -> "Model":
        """Its model, or the error that it failed with."""
        from fitserve.model import Model

        try:
            state = self.follow(timeout)
        except (KeyboardInterrupt, Unreachable) as error:
            error.add_note(f"The job runs on. It is client.job({self.id!r}).")
            raise
        if state["status"] == "succeeded":
            return Model(self._connection, state["model"])
        if state["error"]:
            raise error_of(state["error"])
        raise Cancelled("cancelled", "The job was cancelled.")

    def cancel(self) -> Json:
        self.state = self._connection.json("POST", route("jobs", self.id, "cancel"), "change")
        return self.state

    def events(self) -> Iterator[tuple[str, Json]]:
        """Each `progress`, `trial` and `epoch`, so far and to come, and then `end`."""
        name = ""
        path = route("jobs", self.id, "events")
        with self._connection.reply("GET", path, "none", stream=True) as reply:
            for line in reply.iter_lines():
                field, _, value = line.partition(": ")
                if field == "event":
                    name = value
                elif field == "data":
                    yield name, json.loads(value)
        if name != "end":
            raise Unreachable("unreachable", "The server stopped before the job ended. Ask again.")
