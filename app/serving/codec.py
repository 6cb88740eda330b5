"""The one way from a request's body to its reply, whatever the wire format."""

import math
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from app.errors import TooLarge
from app.inputs import too_deep
from app.model.model import Prediction
from app.serving.cost import Cost, Costly, cost, with_warnings
from app.serving.predictor import Asked, Predictor, Question
from app.serving.traffic import Predicted, Traffic

Body = TypeVar("Body")
Reply = TypeVar("Reply")
_to_json = msgspec.json.Encoder().encode


class Codec(Generic[Body, Reply]):
    """One wire format. An instance that remembers what it decoded serves one request."""

    inline_bytes = 2**20
    """A larger body would hold the API process's other callers up while it is decoded."""
    headers: Mapping[bytes, bytes] = {b"content-type": b"application/json"}
    """Of the reply, once it is encoded."""

    def decode(self, predictor: Predictor, body: Body) -> Question:
        raise NotImplementedError

    def encode(self, predictor: Predictor, prediction: Prediction) -> Reply:
        raise NotImplementedError


class JsonReply(Codec[Body, bytes]):
    """A format whose reply is that of /predict."""

    def encode(self, predictor: Predictor, prediction: Prediction) -> bytes:
        return _to_json(predictor.as_reply(prediction))


def serve(
    codec: Codec[Body, Reply],
    predictor: Predictor,
    body: Body,
    most_work: float = math.inf,
    most_cells: float = math.inf,
) -> tuple[Reply, Predicted]:
    _, served = in_steps(codec, predictor, body, most_work, most_cells)
    assert not isinstance(served, Asked)
    return served


def in_steps(
    codec: Codec[Body, Reply], predictor: Predictor, body: Body, most_work: float, most_cells: float
) -> Iterator[Asked | tuple[Reply, Predicted]]:
    """It pauses once it has read the question, which its caller may answer with others."""
    try:
        question = codec.decode(predictor, body)
    except RecursionError:
        raise too_deep() from None
    rows = len(question.inputs.numbers)
    price = cost(predictor.model, rows, question.explain, question.interval)
    _admit(price, most_work, most_cells)
    yield (asked := Asked(predictor, question))
    prediction = asked.prediction or predictor.predict(question)
    if prediction.notes:
        _admit(with_warnings(price, prediction.notes), most_work, most_cells)
    predicted = Predicted(predictor, question.inputs, prediction.outputs, question.ids, time.time())
    yield codec.encode(predictor, prediction), predicted


def _admit(price: Cost, most_work: float, most_cells: float) -> None:
    if price.cells > most_cells:
        raise _too_many(price.cells, most_cells)
    if price.work > most_work:
        raise Costly(price.work)


def serve_file(
    codec: Codec[bytes, bytes], predictor: Predictor, body: Path, reply: Path, most_cells: int
) -> tuple[dict[str, str], Traffic]:
    """From one file to another. It gives the reply's headers."""
    content, predicted = serve(codec, predictor, body.read_bytes(), most_cells=most_cells)
    reply.write_bytes(content)
    (traffic := Traffic.beside(reply, predictor)).add(predicted)
    return {name.decode(): value.decode() for name, value in codec.headers.items()}, traffic


def _too_many(cells: int, most: float) -> TooLarge:
    return TooLarge(
        "too_large",
        f"The reply would hold {cells:,} values, and the limit is {most:,}. Send fewer rows, "
        "use /predict/file, or raise FITSERVE_MAX_REPLY_CELLS.",
    )
