"""The few operations that every format has to write. A node gives one double for each row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from app.errors import Invalid

Operation = Literal[
    "number",  # data: its field. It may be missing
    "level",  # data: its field, a number for each spelling, and the number for any other
    "constant",  # data: the number. NaN is missing
    "add",
    "subtract",
    "multiply",
    "divide",
    "greatest",
    "least",
    "floor",
    "exp",
    "log",
    "is_missing",  # this and the next two are conditions
    "equal",
    "at_least",
    "cases",  # conditions, each with its value, and then the value if none holds
    "lookup",  # data: a number for each index
    "weighted",  # data: a weight for each argument
    "trees",  # data: `Split`s on the arguments, whose leaves are added up
]


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    operation: Operation
    arguments: tuple["Node", ...] = ()
    data: Any = None

    def __add__(self, other: "Node | float") -> "Node":
        return apply("add", self, other)

    def __sub__(self, other: "Node | float") -> "Node":
        return apply("subtract", self, other)

    def __mul__(self, other: "Node | float") -> "Node":
        return apply("multiply", self, other)

    def __truediv__(self, other: "Node | float") -> "Node":
        return apply("divide", self, other)

    def __floordiv__(self, other: float) -> "Node":
        return apply("floor", self / other)

    def __mod__(self, other: float) -> "Node":
        return self - self // other * other


class Split(NamedTuple):
    """A row goes right if the argument is above the threshold. A leaf is its value."""

    argument: int
    threshold: float
    left: "Split | float"
    right: "Split | float"
    leaves: int


def constant(value: float) -> Node:
    return Node("constant", data=float(value))


def apply(operation: Operation, *arguments: Node | float, data: Any = None) -> Node:
    nodes = (x if isinstance(x, Node) else constant(x) for x in arguments)
    return Node(operation, tuple(nodes), data)


def clipped(value: Node, low: float, high: float) -> Node:
    return apply("least", apply("greatest", value, low), high)


def lookup(index: Node, table: Iterable[float]) -> Node:
    return apply("lookup", index, data=[float(x) for x in table])


def weighted(values: Sequence[Node], weights: Iterable[float]) -> Node:
    used = [(x, float(weight)) for x, weight in zip(values, weights, strict=True) if weight]
    if not used:
        return constant(0)
    return apply("weighted", *(x for x, _ in used), data=[weight for _, weight in used])


def in_order(results: Iterable[Node]) -> list[Node]:
    """All that the results need, each once and after its arguments."""
    found: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in found:
            for argument in node.arguments:
                visit(argument)
            found[node] = None

    for result in results:
        visit(result)
    return list(found)


def not_exportable(why: str) -> Invalid:
    return Invalid("not_exportable", f"This model can't be exported, because {why}.")
