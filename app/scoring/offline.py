"""/predict and /predict/file for a downloaded model, in the caller's process."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from app.errors import Finding, Invalid
from app.inputs import from_form
from app.model.model import Model
from app.scoring import tasks
from app.scoring.forms import PredictFileForm
from app.serving import requests
from app.serving.codec import serve
from app.serving.predictor import Predictor
from app.settings import Limits
from app.storage.files import unpickled
from app.tables.options import ReadOptions


class OfflineModel:
    def __init__(self, ref: str, artifact: bytes) -> None:
        try:
            self._predictor = Predictor(ref, Model.from_data(unpickled(artifact)))
        except Exception as error:  # other files fail to unpickle in any number of ways
            detail = "The file is no model that this release of fitserve can read."
            raise Invalid("invalid_model", f"{detail} Download it again, or upgrade.") from error

    def answer(self, body: bytes) -> bytes:
        asked = requests.parse(body)
        _refuse_ids(asked.ids)
        return serve(requests.CODEC, self._predictor, asked)[0]

    @contextmanager
    def scored(
        self, table: BinaryIO, fields: dict[str, str]
    ) -> Iterator[tuple[list[Finding], BinaryIO]]:
        form = from_form({name: [text] for name, text in fields.items()}, PredictFileForm)
        _refuse_ids(form.id_column)
        options = ReadOptions.parse(form.part(ReadOptions))
        threshold = self._predictor.threshold(form.threshold)
        with TemporaryDirectory() as folder:
            path, output = Path(folder, "table"), Path(folder, f"scored.{form.format or 'csv'}")
            with path.open("wb") as copy:
                shutil.copyfileobj(table, copy)
            asked = tasks.Scoring(path, options, Limits(), self._predictor, threshold)
            findings, _ = tasks.score_file(asked, output, form.wanted, None)
            with output.open("rb") as content:
                yield findings, content


def _refuse_ids(given: object) -> None:
    if given is not None:
        raise Invalid("ignored_field", "Only a server keeps answers by id. Leave the ids out.")
