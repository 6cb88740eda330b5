"""The Open Inference Protocol's requests and replies, in JSON or with binary tensors."""

import math
import struct
from itertools import chain
from typing import Annotated, Any

import msgspec
import numpy as np

from app.errors import Invalid, listed, quoted
from app.model.arrays import Inputs, Truth
from app.model.labels import label_text
from app.model.model import Prediction
from app.model.names import match_names
from app.serving.codec import Codec
from app.serving.predictor import Predictor, Question, row_warnings

_DTYPES = {"BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8"} | {
    f"{name}{8 * size}": f"<{code}{size}"
    for name, code in (("INT", "i"), ("UINT", "u"))
    for size in (1, 2, 4, 8)
}
JSON_SIZE = b"inference-header-content-length"
_LABEL_TYPES = {bool: "BOOL", int: "INT64", float: "FP64", str: "BYTES"}
Count = Annotated[int, msgspec.Meta(ge=0)]


class Parameters(msgspec.Struct, omit_defaults=True):
    """Clients add their own, such as `content_type`, which are ignored."""

    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    binary_data_size: Count | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False
    classification: Count = 0
    """Triton's extension, which is refused."""


class Output(msgspec.Struct):
    name: str
    parameters: Parameters | None = None


class Tensor(msgspec.Struct, omit_defaults=True):
    name: str
    shape: Annotated[list[Count], msgspec.Meta(max_length=2)]
    datatype: str
    data: list[Any] | None = None
    parameters: Parameters | None = None


class InferenceRequest(msgspec.Struct):
    inputs: Annotated[list[Tensor], msgspec.Meta(min_length=1)]
    id: str | None = None
    parameters: Parameters | None = None
    outputs: list[Output] | None = None


class _Response(msgspec.Struct, omit_defaults=True):
    model_name: str
    model_version: str
    outputs: list[Tensor]
    parameters: dict[str, str]
    id: str | None = None


_decode, _encode = msgspec.json.Decoder(InferenceRequest).decode, msgspec.json.Encoder().encode
_NO_PARAMETERS = Parameters()


def _refusal(detail: str) -> Invalid:
    return Invalid("invalid_request", detail)


def output_types(predictor: Predictor, threshold: float | None) -> dict[str, tuple[str, list[int]]]:
    """Each output's datatype, and its shape after the rows."""
    classes = predictor.model.classes
    if classes is None:
        return {"predict": ("FP64", [])}
    may_abstain = len(classes) > 2 and threshold is not None  # only text has a value for no answer
    labels = "BYTES" if may_abstain else _LABEL_TYPES[type(classes[0])]
    return {"predict": (labels, []), "predict_proba": ("FP64", [len(classes)])}


class Tensors(Codec[bytes, bytes]):
    inline_bytes = 2**19

    def __init__(self, json_size: int | None) -> None:
        self._json_size = json_size

    def __reduce__(self) -> tuple[object, ...]:
        """A worker gets the body anew, and not what was decoded here."""
        return Tensors, (self._json_size,)

    def decode(self, predictor: Predictor, body: bytes) -> Question:
        text, binary = body[: self._json_size], memoryview(body)[self._json_size or len(body) :]
        try:
            self._asked = _decode(text)
        except ValueError as error:
            hint = " JSON has no NaN: send null." if b"NaN" in text else ""
            raise _refusal(f"This is no inference request: {error}.{hint}") from None
        if self._asked.outputs:
            _check_outputs(predictor, self._asked.outputs)
        self._parameters = self._asked.parameters or _NO_PARAMETERS
        return Question(_inputs(predictor, self._asked.inputs, binary), self._parameters.threshold)

    def encode(self, predictor: Predictor, prediction: Prediction) -> bytes:
        types, outputs, blobs = output_types(predictor, prediction.threshold), [], []
        for wanted in self._asked.outputs or map(Output, types):
            datatype, shape = types[wanted.name]
            data: Any = prediction.outputs.ravel() if shape else predictor.labels(prediction)
            if datatype == "BYTES":
                data = ["" if label is None else label_text(label) for label in data]
            output = Tensor(wanted.name, [len(prediction.outputs), *shape], datatype)
            if self._wants_binary(wanted):
                blobs.append(_packed(data, datatype))
                output.parameters = Parameters(binary_data_size=len(blobs[-1]))
            else:
                output.data = data.tolist() if isinstance(data, np.ndarray) else data
            outputs.append(output)
        name, _, version = predictor.ref.partition(":")
        parameters = {}  # each can only be a string, a number or a boolean
        if predictor.model.classes:
            parameters["classes"] = _encode(predictor.model.classes).decode()
        if prediction.notes:
            parameters["warnings"] = _encode(row_warnings(prediction.notes)).decode()
        text = _encode(_Response(name, version, outputs, parameters, self._asked.id))
        if not blobs:
            return text
        self.headers = {b"content-type": b"application/octet-stream", JSON_SIZE: b"%d" % len(text)}
        return b"".join([text, *blobs])

    def _wants_binary(self, output: Output) -> bool:
        if output.parameters and output.parameters.binary_data is not None:
            return output.parameters.binary_data
        return self._parameters.binary_data_output


def _check_outputs(predictor: Predictor, outputs: list[Output]) -> None:
    """A request is priced for each of the model's outputs once."""
    known, names = output_types(predictor, None), [output.name for output in outputs]
    for output in outputs:
        if output.parameters and output.parameters.classification:
            detail = "The classification extension isn't offered. Ask for 'predict', the class,"
            raise _refusal(f"{detail} or 'predict_proba' without class_count.")
        if output.name not in known:
            detail = f"There is no output {quoted(output.name)}."
            raise _refusal(f"{detail} This model has {listed(known)}.")
    if len(set(names)) < len(names):
        raise _refusal("Two outputs have the same name. Ask for each once.")


def _inputs(predictor: Predictor, tensors: list[Tensor], binary: memoryview) -> Inputs:
    columns, start = {}, 0
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        columns[tensor.name] = _values(
            tensor, None if size is None else binary[start : start + size]
        )
        start += size or 0
    if len(columns) < len(tensors):
        raise _refusal("Two inputs have the same name. Send each column once.")
    names, (first, *others) = predictor.reader.names, tensors
    is_column = first.shape[1:] in ([], [1])
    if not others and not (is_column and match_names(names, columns)):
        width = first.shape[1] if len(first.shape) == 2 else 1
        if width != len(names):
            detail = f"The input has shape {first.shape}, but the model takes [N, {len(names)}]"
            raise _refusal(f"{detail}, or one input for each of {listed(names)}.")
        if isinstance(values := columns[first.name], np.ndarray):
            return predictor.reader.read_matrix(values.reshape(-1, width))
        return predictor.reader.read([values[i : i + width] for i in range(0, len(values), width)])
    if wide := [tensor.name for tensor in tensors if tensor.shape[1:] not in ([], [1])]:
        raise _refusal(f"A column's input has shape [N] or [N, 1], and {quoted(wide[0])} doesn't.")
    as_lists = {name: x if isinstance(x, list) else x.tolist() for name, x in columns.items()}
    return predictor.reader.read_columns(as_lists)


def _values(tensor: Tensor, binary: memoryview | None) -> list[Any] | Truth:
    if tensor.datatype not in _DTYPES and tensor.datatype != "BYTES":
        known = listed([*_DTYPES, "BYTES"], 20)
        raise _refusal(f"Input {quoted(tensor.name)} needs one of the datatypes {known}.")
    values: list[Any] | Truth = tensor.data or []
    try:
        if binary is not None:
            values = _unpacked(binary, tensor.datatype)
    except (ValueError, struct.error):
        raise _refusal(
            f"The binary data of {quoted(tensor.name)} isn't {tensor.datatype}."
        ) from None
    if len(tensor.shape) == 2 and len(values) and isinstance(values[0], list):
        is_regular = all(isinstance(row, list) and len(row) == tensor.shape[1] for row in values)
        values = list(chain.from_iterable(values)) if is_regular else []
    if len(values) != math.prod(tensor.shape):
        raise _refusal(f"The data of {quoted(tensor.name)} doesn't fill its shape {tensor.shape}.")
    return values


def _unpacked(binary: memoryview, datatype: str) -> list[Any] | Truth:
    if datatype != "BYTES":
        return np.frombuffer(binary, _DTYPES[datatype]).copy()  # which aligns it
    texts, at = [], 0
    while at < len(binary):
        (size,) = struct.unpack_from("<I", binary, at)
        texts.append(struct.unpack_from(f"{size}s", binary, at + 4)[0].decode())
        at += 4 + size
    return texts


def _packed(data: Any, datatype: str) -> bytes:
    if datatype != "BYTES":
        return np.asarray(data, _DTYPES[datatype]).tobytes()
    return b"".join(struct.pack("<I", len(text)) + text for text in map(str.encode, data))
