"""Settles how a new file for a model is to be read: as the last one was, where that fits it."""

from pathlib import Path
from typing import Any

from app.errors import Invalid
from app.model.fields import DateField, NumberField
from app.model.names import match_names
from app.model.signature import Signature
from app.settings import Limits
from app.tables.options import ReadOptions
from app.training.inherited import column_types

Fields = dict[str, Any]
_LAYOUT = ("header", "column_names", "delimiter", "sheet", "skip_rows")
_MEANING = ("na_values", "keep_rows", "column_types")


def settled_options(
    path: Path, signature: Signature, last: Fields, given: Fields, limits: Limits
) -> Fields:
    """`signature` has the columns that the file needs. `given` options win over the `last`."""
    meaning = {name: last[name] for name in _MEANING if name in last}
    layout = {name: last[name] for name in _LAYOUT if name in last}
    # A file's own header comes before names that would fit any file of its width.
    unnamed = {name: layout[name] for name in layout.keys() - {"header", "column_names"}}
    dialects = [unnamed, layout, {}] if "column_names" in layout else [layout, {}]
    for dialect in dialects:
        guessed = None
        for encoding in ({}, {"encoding": last["encoding"]}) if "encoding" in last else ({},):
            try:
                inherited = meaning | dialect | encoding
                options, is_guess = _fitted(path, signature, inherited, given, limits)
            except Invalid as error:
                failure = error
                continue
            if not is_guess:
                return options
            guessed = options
        if guessed:
            return guessed
    raise failure


def _fitted(
    path: Path, signature: Signature, inherited: Fields, given: Fields, limits: Limits
) -> tuple[Fields, bool]:
    """The options with all that the file leaves unsaid, and whether its encoding is a guess."""
    from app.scoring.file_rows import open_rows

    options = {k: v for k, v in (inherited | given).items() if k != "column_types"}
    with open_rows(path, ReadOptions.parse(options), limits, signature, with_target=True) as rows:
        source, fields = rows.source, (*rows.with_date_orders.features, rows.signature.target)
    types = inherited.get("column_types", {}) | column_types(signature)
    types = {own: types[name] for name, own in match_names(types, source.names).items()}
    retyped = match_names(given.get("column_types", {}), types).values()
    types = {k: v for k, v in types.items() if k not in retyped} | given.get("column_types", {})
    unsaid: dict[str, set[Any]] = {
        "decimal": {x.decimal for x in fields if isinstance(x, NumberField)},
        "date_order": {x.order for x in fields if isinstance(x, DateField) and x.order},
    }
    found: Fields = {name: values.pop() for name, values in unsaid.items() if len(values) == 1}
    found |= {"header": source.detected["header"]} if "header" in source.detected else {}
    is_guess = any(each["code"] == "guessed_encoding" for each in source.findings)
    return found | options | {"column_types": types}, is_guess
