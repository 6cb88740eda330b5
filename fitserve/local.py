"""A downloaded model, which predicts in this process with the server's own code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fitserve import wire
from fitserve.errors import error_of
from fitserve.options import Json
from fitserve.predicting import Predicting, Scored
from fitserve.server_code import server_module
from fitserve.tables import FilePath, Upload


def load(path: FilePath) -> "LocalModel":
    """Read what `Model.download` saved. Such a file can run code, so load only one you trust."""
    file = Path(path).expanduser()
    return LocalModel(file.stem, file.read_bytes())


class LocalModel(Predicting):
    def __init__(self, ref: str, artifact: bytes) -> None:
        self.ref, self._artifact = ref, artifact
        with _typed_errors():
            self._model = server_module("app.scoring.offline").OfflineModel(ref, artifact)

    def __repr__(self) -> str:
        return f"<fitserve.LocalModel {self.ref}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalModel, (self.ref, self._artifact)

    @contextmanager
    def _score(self, upload: Upload, fields: Json) -> Iterator[Scored]:
        with (
            _typed_errors(),
            upload.open() as table,
            self._model.scored(table, wire.as_form(fields)) as (findings, content),
        ):
            notes = [{"code": each["code"], "message": each["message"]} for each in findings]
            yield Scored(self.ref, notes, content)

    def _answer(self, body: Json) -> Json:
        with _typed_errors():
            return dict(json.loads(self._model.answer(json.dumps(wire.given(body)).encode())))


@contextmanager
def _typed_errors() -> Iterator[None]:
    try:
        yield
    except server_module("app.errors").FitserveError as error:
        problem = {"status": error.status, "code": error.code, "detail": error.detail}
        raise error_of(problem) from None
