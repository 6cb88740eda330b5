"""A formula as an ONNX graph of doubles, in which each node is an [N, 1] tensor."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from app.errors import listed
from app.export.formula import formula_of
from app.export.nodes import Node, Split, in_order, not_exportable
from app.model.fields import CategoryField
from app.model.model import Model

_ML = "ai.onnx.ml"
_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5)]
_OPERATORS = {
    "add": "Sum",
    "multiply": "Mul",
    "greatest": "Max",
    "least": "Min",
    "floor": "Floor",
    "exp": "Exp",
    "log": "Log",
    "is_missing": "IsNaN",
    "equal": "Equal",
    "at_least": "GreaterOrEqual",
}


def to_onnx(model: Model, ref: str) -> bytes:
    formula, features = formula_of(model), model.signature.features
    graph = _Graph(model.signature.names)
    for node in in_order([formula.prediction, *formula.probabilities]):
        graph.names[node] = graph.written(node)
    prediction = graph.add("Reshape", graph.joined([formula.prediction]), graph.array([-1]))
    if model.classes is None:
        outputs = [graph.output("prediction", prediction, np.dtype(float), ["N"])]
    else:
        labels, shape = _labels(model), ["N", len(model.classes)]
        outputs = [
            graph.output("prediction", graph.lookup(prediction, labels), labels.dtype, ["N"]),
            graph.output(
                "probabilities", graph.joined(formula.probabilities), np.dtype(float), shape
            ),
        ]
    if taken := [x.name for x in outputs if x.name in model.signature.names]:
        raise not_exportable(
            f"{listed(taken)} names both a feature and an output. Rename the column"
        )
    inputs = [
        helper.make_tensor_value_info(
            x.name,
            TensorProto.STRING if isinstance(x, CategoryField) else TensorProto.DOUBLE,
            ["N"],
        )
        for x in features
    ]
    whole = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, ref, inputs, outputs, graph.arrays),
        opset_imports=_OPSETS,
        producer_name="fitserve",
    )
    helper.set_model_props(whole, {"model": ref, "classes": json.dumps(model.classes)})
    return bytes(whole.SerializeToString())


def _labels(model: Model) -> NDArray[Any]:
    """ONNX has no null, so an abstention is an empty text or NaN."""
    assert model.classes is not None
    if any(isinstance(label, str) for label in model.classes):
        return np.array([*map(str, model.classes), ""], object)
    may_abstain = model.positive is None and model.threshold is not None
    return np.array([*model.classes, math.nan] if may_abstain else model.classes)


class _Graph:
    def __init__(self, features: list[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.arrays: list[TensorProto] = []
        self.names: dict[Node, str] = {}
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in features):
            self._prefix += "_"
        self._made: dict[tuple[object, ...], str] = {}
        self._column_shape = self.add("Shape", self._column(features[0]))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """What has been worked out already is shared."""
        key = operator, inputs, len(self.nodes) if "domain" in attributes else str(attributes)
        if key not in self._made:
            self._made[key] = name = f"{self._prefix}n{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return self._made[key]

    def array(self, values: Any) -> str:
        array = np.asarray(values)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._made:
            self._made[key] = name = f"{self._prefix}a{len(self.arrays)}"
            self.arrays.append(numpy_helper.from_array(array, name))
        return self._made[key]

    def output(self, name: str, value: str, dtype: np.dtype[Any], shape: list[Any]) -> Any:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)

    def lookup(self, index: str, table: Any) -> str:
        return self.add("Gather", self.array(table), self.add("Cast", index, to=TensorProto.INT64))

    def joined(self, nodes: list[Node] | tuple[Node, ...]) -> str:
        """Side by side. A constant is repeated for each row."""
        columns = (self.add("Expand", self.names[node], self._column_shape) for node in nodes)
        return self.add("Concat", *columns, axis=1)

    def _column(self, name: str) -> str:
        return self.add("Unsqueeze", name, self.array([1]))

    def written(self, node: Node) -> str:
        arguments, data = [self.names[x] for x in node.arguments], node.data
        match node.operation:
            case "constant":
                return self.array(data)
            case "number":
                return self._column(data.name)
            case "level":
                field, known, other = data
                known = known or {"": other}
                place = self.add(
                    "LabelEncoder",
                    self._column(field.name),
                    domain=_ML,
                    keys_strings=list(known),
                    values_int64s=list(known.values()),
                    default_int64=other,
                )
                return self.add("Cast", place, to=TensorProto.DOUBLE)
            # ONNX Runtime drops a step by a constant that is 0 or 1 once it is rounded to float32.
            case "subtract":
                return self.add("Sum", arguments[0], self.add("Neg", arguments[1]))
            case "divide":
                if (
                    node.arguments[1].operation == "constant"
                    and abs(node.arguments[1].data - 1) < 1e-6
                ):
                    arguments = [self.add("Neg", x) for x in arguments]
                return self.add("Div", *arguments)
            case "cases":
                value = arguments.pop()
                while arguments:
                    then, condition = arguments.pop(), arguments.pop()
                    value = self.add("Where", condition, then, value)
                return value
            case "lookup":
                return self.lookup(arguments[0], data)
            case "weighted":
                return self.add("MatMul", self.joined(node.arguments), self.array(np.c_[data]))
            case "trees":
                trees = _tree_attributes(data)
                return self.add("TreeEnsemble", self.joined(node.arguments), domain=_ML, **trees)
        return self.add(_OPERATORS[node.operation], *arguments)


def _tree_attributes(trees: list[Split]) -> dict[str, Any]:
    splits: list[Any] = []
    leaves: list[float] = []

    def placed(branch: Split | float) -> tuple[int, int]:
        """Its place among the splits or the leaves, and whether it is a leaf."""
        if not isinstance(branch, Split):
            leaves.append(branch)
            return len(leaves) - 1, 1
        place = len(splits)
        splits.append(None)
        splits[place] = (
            branch.argument,
            branch.threshold,
            *placed(branch.left),
            *placed(branch.right),
        )
        return place, 0

    roots = [placed(tree)[0] for tree in trees]
    features, thresholds, left, left_is_leaf, right, right_is_leaf = zip(*splits, strict=True)
    return {
        "n_targets": 1,
        "tree_roots": roots,
        "nodes_featureids": features,
        "nodes_splits": numpy_helper.from_array(np.array(thresholds)),
        "nodes_modes": numpy_helper.from_array(np.zeros(len(splits), np.uint8)),  # x <= split
        "nodes_truenodeids": left,
        "nodes_trueleafs": left_is_leaf,
        "nodes_falsenodeids": right,
        "nodes_falseleafs": right_is_leaf,
        "leaf_targetids": [0] * len(leaves),
        "leaf_weights": numpy_helper.from_array(np.array(leaves)),
    }
