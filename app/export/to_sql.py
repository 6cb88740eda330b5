"""A formula as one SELECT, in steps: a value that is used twice is a column of an earlier step."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from app.errors import Invalid, listed, quoted
from app.export.dialects import TESTED, Dialect, dialect_named, translated
from app.export.formula import formula_of
from app.export.nodes import Node, in_order, not_exportable
from app.export.sql_values import SOURCE, Values, enclosed, grouped, label_of
from app.model.labels import label_text
from app.model.model import Model

_PART_OF_A_NAME = r'"(?:[^"\0]|"")+"|[^."\0][^.\0]*'
_CONDITIONS = ("is_missing", "equal", "at_least")


class _Value(NamedTuple):
    text: str
    reads: frozenset[str]
    """The steps' columns in it."""


class _Steps:
    def __init__(self, results: list[Node], dialect: Dialect) -> None:
        self._dialect = dialect
        self._columns: dict[str, str] = {}
        self._made_in: dict[str, int] = {}
        self._last_read_in: dict[str, int] = defaultdict(int)
        nodes, writer = in_order(results), Values(dialect)
        uses = Counter(x for node in nodes for x in node.arguments)
        is_named = {*results}
        for node in nodes:
            if node.operation in ("lookup", "trees"):  # these repeat their arguments
                is_named.update(node.arguments)
            is_shared = uses[node] > 1 and node.operation not in ("constant", *_CONDITIONS)
            if is_shared or node.operation in ("number", "level", "weighted"):
                is_named.add(node)
        values: dict[Node, _Value] = {}
        for node in nodes:
            arguments = [values[x] for x in node.arguments]
            text = writer.written(node, [x.text for x in arguments])
            value = _Value(text, frozenset().union(*(x.reads for x in arguments)))
            values[node] = self._named(value) if node in is_named else value
        self.results = [values[node].text for node in results]
        self.count = max(self._made_in.values())
        self.last = f"fitserve_step_{self.count}"
        self.names = list(self._columns)
        self._last_read_in.update(dict.fromkeys(self.results, self.count + 1))

    def _named(self, value: _Value) -> _Value:
        name = f"fitserve_{len(self._columns) + 1}"
        step = 1 + max((self._made_in[x] for x in value.reads), default=0)
        self._columns[name], self._made_in[name] = value.text, step
        for read in value.reads:
            self._last_read_in[read] = max(self._last_read_in[read], step)
        return _Value(name, frozenset([name]))

    def with_clause(self, source: str) -> str:
        steps = []
        for step in range(1, self.count + 1):
            made = [f"{self._columns[x]} AS {x}" for x in self.names if self._made_in[x] == step]
            columns = ",\n  ".join([*self._kept(step, len(made)), *made])
            origin = f"\n  FROM fitserve_step_{step - 1}" if step > 1 else source
            steps.append(
                f"fitserve_step_{step} AS (SELECT\n  {columns}{origin}{self._dialect.fence})"
            )
        return "WITH " + ",\n".join(steps)

    def _kept(self, step: int, made: int) -> list[str]:
        if self._dialect.form == "exclude":
            return ["*"]
        kept = [x for x in self.names if self._made_in[x] < step < self._last_read_in[x]]
        if (needed := len(kept) + made) > (most := self._dialect.most_columns):
            raise not_exportable(
                f"it needs {needed:,} columns in one SELECT, and this dialect allows {most:,}. "
                "Use dialect=duckdb or ONNX, or train it with fewer columns"
            )
        return [", ".join(kept)] if kept else []


def to_sql(model: Model, ref: str, dialect_name: str, table: str) -> str:
    dialect, source = dialect_named(dialect_name), f"{_table_name(table)} AS {SOURCE}"
    formula = formula_of(model)
    names = ["prediction", *(f"probability_{label_text(x)}" for x in model.classes or ())]
    _check_names([*model.signature.names, *names], dialect)
    steps = _Steps([formula.prediction, *formula.probabilities], dialect)
    results, listing = steps.results, ", ".join(steps.results)
    if dialect.form == "exclude":
        start = steps.with_clause(f"\n  FROM {source}")
        start += f"\nSELECT * EXCLUDE ({', '.join(steps.names)})"
        origin = steps.last
    elif dialect.form == "lateral":
        start = f"SELECT {SOURCE}.*"
        row = f"{steps.with_clause('')}\nSELECT {listing} {dialect.row_ending.format(steps.last)}"
        origin = f"{source} CROSS JOIN LATERAL (\n{row}\n) AS fitserve_scores"
    else:  # SQLite's one lateral join is to a function. `quote` keeps all of a number's digits.
        start = f"SELECT {SOURCE}.*"
        array = grouped([f"quote({x})" for x in results], " || ',' || ")
        row = f"{steps.with_clause('')}\nSELECT '[[' || lower({array}) || ']]' FROM {steps.last}"
        origin = f"{source} CROSS JOIN json_each((\n{row}\n)) AS fitserve_scores"
        results = [f"json_extract(fitserve_scores.value, '$[{i}]')" for i in range(len(results))]
    if model.classes is not None:
        results = [label_of(results[0], model.classes), *results[1:]]
    added = (f"{x} AS " + enclosed(name, '"') for x, name in zip(results, names, strict=True))
    query = ",\n  ".join([start, *added]) + f"\nFROM {origin}"
    if dialect_name in TESTED:
        return f"-- The fitserve model {ref}, for {dialect_name}.\n{query}\n"
    heading = f"-- The fitserve model {ref}. Untested on {dialect_name}: compare it with /predict."
    return f"{heading}\n{translated(query, dialect_name)}\n"


def _table_name(table: str) -> str:
    if not re.fullmatch(rf"(?:{_PART_OF_A_NAME})(?:\.(?:{_PART_OF_A_NAME})){{0,2}}", table):
        detail = f"{quoted(table)} is no table's name. Write it as customers or sales.customers."
        raise Invalid("invalid_table", detail)
    parts = re.findall(_PART_OF_A_NAME, table)
    return ".".join(x if x.startswith('"') else enclosed(x, '"') for x in parts)


def _check_names(names: list[str], dialect: Dialect) -> None:
    """Postgres cuts a long name short, and the others ignore the case of ASCII letters."""
    alike = defaultdict(list)
    for name in names:
        spelled = (
            name.encode()[: dialect.name_bytes] if dialect.name_bytes else name.encode().lower()
        )
        alike[spelled.decode(errors="ignore")].append(name)
    for same in alike.values():
        if len(same) > 1:
            why = f"this dialect takes {listed(same)} for one column's name"
            raise not_exportable(f"{why}. Rename the column or the class")
    if taken := [name for name in names if re.fullmatch(r"fitserve_\d+", name, re.IGNORECASE)]:
        raise not_exportable(f"the query has its own use for {listed(taken)}. Rename the column")
