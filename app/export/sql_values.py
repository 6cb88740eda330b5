"""One node as an SQL expression."""

import math

from app.errors import quoted
from app.export.dialects import Dialect
from app.export.nodes import Node, Split, not_exportable
from app.model.arrays import Label
from app.model.clocks import DAY
from app.model.fields import CategoryField, Field, NumberField
from app.model.values import TRUTH_WORDS, read_number

SOURCE = "fitserve_rows"
_GROUP = 16
_NEGLIGIBLE = 1e-150
"""A product with less could round to 0, which Postgres takes for an error."""
_PATTERNS = {
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "floor": "FLOOR({})",
    "exp": "EXP({})",
    "log": "LN({})",
    "is_missing": "{} IS NULL",
    "equal": "{} = {}",
    "at_least": "{} >= {}",
}


def enclosed(text: str, mark: str) -> str:
    """A name between double quotes, or a text between single ones."""
    if "\0" in text:
        raise not_exportable(f"SQL can't spell the NUL character in {quoted(text)}")
    return mark + text.replace(mark, mark * 2) + mark


def label_of(index: str, classes: list[Label]) -> str:
    labels = (enclosed(x, "'") if isinstance(x, str) else str(x).upper() for x in classes)
    return f"CASE {index} {' '.join(f'WHEN {i} THEN {x}' for i, x in enumerate(labels))} END"


def grouped(parts: list[str], separator: str, function: str = "") -> str:
    """In small groups, since databases limit an expression's depth and a function's arguments."""
    while len(parts) > 1:
        groups = (parts[i : i + _GROUP] for i in range(0, len(parts), _GROUP))
        parts = [f"{function}({separator.join(x)})" if len(x) > 1 else x[0] for x in groups]
    return parts[0]


class Values:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def written(self, node: Node, arguments: list[str]) -> str:
        data = node.data
        match node.operation:
            case "constant":
                return self._constant(data)
            case "number":
                return self._number(data)
            case "level":
                field, known, other = data
                text = f"COALESCE(CAST({_cell(field)} AS TEXT), '')"
                if _are_numbers(field, known):  # a DECIMAL column pads 7 to 7.000
                    trimmed = f"RTRIM(RTRIM({text}, '0'), '.')"
                    has_no_point = f"REPLACE({text}, '.', '') = {text}"
                    text = f"CASE WHEN {has_no_point} THEN {text} ELSE {trimmed} END"
                return self._switch(text, {enclosed(x, "'"): i for x, i in known.items()}, other)
            case "add":
                return grouped(arguments, " + ")
            case "greatest" | "least":
                return grouped(arguments, ", ", getattr(self._dialect, node.operation))
            case "cases":
                pairs = zip(arguments[::2], arguments[1::2], strict=False)
                cases = " ".join(f"WHEN {condition} THEN {value}" for condition, value in pairs)
                return f"CASE {cases} ELSE {arguments[-1]} END"
            case "lookup":
                return self._switch(arguments[0], {str(i): x for i, x in enumerate(data) if x}, 0)
            case "weighted":
                weights = (self._constant(x if abs(x) > _NEGLIGIBLE else 0) for x in data)
                return grouped(
                    [f"({w} * {x})" for w, x in zip(weights, arguments, strict=True)], " + "
                )
            case "trees":
                trees = [self._tree(tree, arguments) for tree in data]
                if self._dialect.list_sum and len(trees) > 1:
                    return self._dialect.list_sum.format(
                        feature=arguments[0], trees=",\n    ".join(trees)
                    )
                return grouped(trees, "\n    + ")
        return _PATTERNS[node.operation].format(*arguments)

    def _constant(self, value: float) -> str:
        """SQLite may misread fewer digits, and without an exponent DuckDB reads a decimal."""
        digits = f"{value:.17g}"
        digits = "NULL" if math.isnan(value) else digits if "e" in digits else f"{digits}e0"
        return self._dialect.constant.format(digits)

    def _switch(self, value: str, results: dict[str, float], other: float) -> str:
        cases = " ".join(f"WHEN {key} THEN {self._constant(x)}" for key, x in results.items())
        otherwise = self._constant(other)
        return f"CASE {value} {cases} ELSE {otherwise} END" if cases else otherwise

    def _number(self, field: Field) -> str:
        cell, dialect = _cell(field), self._dialect
        if field.kind == "date":
            return f"({dialect.date.format(cell)} / {self._constant(DAY)})"
        if field.kind == "time":
            return dialect.time.format(cell)
        if (
            isinstance(field, NumberField) and field.is_flag
        ):  # Postgres casts no boolean to a double
            text = f"LOWER(CAST({cell} AS TEXT))"
            words = " ".join(f"WHEN '{x}' THEN {self._constant(y)}" for x, y in TRUTH_WORDS.items())
            return f"CASE {text} {words} ELSE {dialect.number.format(text)} END"
        return dialect.number.format(cell)

    def _tree(self, branch: Split | float, arguments: list[str]) -> str:
        """Only the smaller side of a split is nested, since SQLite parses few levels."""
        cases = []
        while isinstance(branch, Split):
            argument, threshold, left, right, leaves = branch
            left_leaves = left.leaves if isinstance(left, Split) else 1
            test, side, branch = (
                ("<=", left, right) if 2 * left_leaves <= leaves else (">", right, left)
            )
            condition = f"{arguments[argument]} {test} {self._constant(threshold)}"
            cases.append(f"WHEN {condition} THEN {self._tree(side, arguments)}")
        leaf = self._constant(branch)
        return f"CASE {' '.join(cases)} ELSE {leaf} END" if cases else leaf


def _cell(field: Field) -> str:
    """With its table's name, or SQLite would take a column that is absent for a text."""
    return SOURCE + "." + enclosed(field.name, '"')


def _are_numbers(field: CategoryField, known: dict[str, int]) -> bool:
    """Whether its levels are numbers, whose last zeros don't tell them apart."""
    trimmed = ((x.rstrip("0").rstrip("."), place) for x, place in known.items() if "." in x)
    is_harmless = all(known.get(spelling) == place for spelling, place in trimmed)
    return is_harmless and any(read_number(level, ".") is not None for level in field.levels)
