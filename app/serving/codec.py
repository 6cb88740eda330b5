"""The one way from a request's body to its reply, whatever the wire format."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from app.model.model import Prediction
from app.serving.predictor import Predictor, Question

Body = TypeVar("Body")
Reply = TypeVar("Reply")
_to_json = msgspec.json.Encoder().encode


@dataclass(slots=True)
class Served(Generic[Reply]):
    reply: Reply
    rows: int


class Codec(Generic[Body, Reply]):
    """One wire format. An instance that remembers what it decoded serves one request."""

    def decode(self, predictor: Predictor, body: Body) -> Question:
        raise NotImplementedError

    def encode(self, predictor: Predictor, prediction: Prediction) -> Reply:
        raise NotImplementedError


class JsonReply(Codec[Body, bytes]):
    """A format whose reply is that of /predict."""

    def encode(self, predictor: Predictor, prediction: Prediction) -> bytes:
        return _to_json(predictor.as_reply(prediction))


def serve(codec: Codec[Body, Reply], predictor: Predictor, body: Body) -> Served[Reply]:
    prediction = predictor.predict(codec.decode(predictor, body))
    return Served(codec.encode(predictor, prediction), len(prediction.outputs))
