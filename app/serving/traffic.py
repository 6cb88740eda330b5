"""What is kept of predictions: counts for drift, and the answers that have an id. Never a row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from app.errors import Invalid, counted, quoted
from app.model.arrays import Floats, Inputs, Ints
from app.model.fields import BadCell
from app.model.values import PADDING
from app.serving.predictor import Predictor
from app.storage.batches import append_rows
from app.storage.handles import Answer

_ROWS_IN_CACHE = 2**14
_LONGEST_ID = 200
AN_ID = f"a text or a whole number of 1 to {_LONGEST_ID} characters"
_WHOLE = re.compile(r"(-?\d+)\.0+")
_to_json = msgspec.json.Encoder().encode


class Predicted(msgspec.Struct, gc=False):
    predictor: Predictor
    inputs: Inputs
    outputs: Floats
    ids: list[str] | None
    at: float


def id_text(cell: object) -> str:
    """7, "7" and "7.0" are one id. Raises BadCell."""
    if type(cell) is int:
        text = str(cell)
    elif type(cell) is str:
        text = cell.strip(PADDING)
        text = whole[1] if "." in text and (whole := _WHOLE.fullmatch(text)) else text
    elif type(cell) is float and cell.is_integer():
        text = str(int(cell))
    else:
        raise BadCell(AN_ID)
    if not 0 < len(text) <= _LONGEST_ID or "\0" in text:
        raise BadCell(AN_ID)
    return text


def read_ids(cells: Sequence[Any], count: int, noun: str) -> list[str]:
    if len(cells) != count:
        detail = f"There are {counted(len(cells), 'id')} for {counted(count, noun)}."
        raise Invalid("invalid_field", f"{detail} Send one for each.")
    ids: list[str] = []
    try:
        ids.extend(map(id_text, cells))
    except BadCell:
        detail = f"Id {len(ids)} is {quoted(cells[len(ids)])}. Send {AN_ID}."
        raise Invalid("invalid_field", detail) from None
    return ids


def counts_of(batch: Sequence[Predicted]) -> Ints | None:
    """Of one model's predictions, taken together, since most are of one row."""
    model = batch[0].predictor.model
    if model.reference is None:
        return None
    counts = np.zeros(model.reference.size, np.intp)
    ends = np.cumsum([len(each.outputs) for each in batch])
    cuts = np.flatnonzero(np.diff(ends // _ROWS_IN_CACHE)) + 1
    for start, end in pairwise([0, *cuts, len(batch)]):
        inputs = Inputs.joined([each.inputs for each in batch[start:end]])
        outputs = np.concatenate([each.outputs for each in batch[start:end]])
        counts += model.reference.count(model.signature, inputs, outputs)
    return counts


def answers_of(batch: Sequence[Predicted]) -> Iterator[Answer]:
    """Of one model's predictions."""
    if not (batch := [each for each in batch if each.ids]):
        return iter(())
    outputs = np.concatenate([each.outputs for each in batch]).tolist()
    scores = _to_json(outputs).decode()[2:-2].split("],[")
    ids = chain.from_iterable(each.ids or () for each in batch)
    times = [each.at for each in batch for _ in each.ids or ()]
    return zip(repeat(batch[0].predictor.ref), ids, times, scores)


@dataclass
class Traffic:
    """Gathers a request's predictions in a worker, for the API process to store."""

    ref: str
    answers: Path
    rows: int = 0
    counts: Ints | None = None

    def add(self, predicted: Predicted) -> None:
        self.rows += len(predicted.outputs)
        if (counts := counts_of([predicted])) is not None:
            self.counts = counts if self.counts is None else self.counts + counts
        append_rows(self.answers, answers_of([predicted]))

    @classmethod
    def beside(cls, file: Path, predictor: Predictor) -> "Traffic":
        """A task may be run twice, so it starts afresh."""
        (answers := file.with_name("answers")).write_bytes(b"")
        return cls(predictor.ref, answers)
