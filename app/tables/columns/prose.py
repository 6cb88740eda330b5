"""Tells prose, whose words carry signal, from names, addresses and codes."""

import re

from app.model.words import MARKS, UNSPACED
from app.tables.columns.cells import TextCells
from app.tables.columns.column import Column
from app.tables.columns.names import named_as_person

_PLAIN_WORD = re.compile(rf"[^\w\s]*+((?:[^\W\d_]|[{MARKS}]|['’-](?=\w))++)\W*")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 1000, 500
_WORDS_OF_A_PHRASE, _WORDS_BEYOND_A_NAME = 2.5, 5.5
_WORDS_IN_A_CHARACTER = 0.6
_MOST_LONG_LEVELS, _ROWS_OF_A_LEVEL = 100, 10


def is_prose(column: Column) -> bool:
    """Its texts are longer than names are, or are phrases that mostly lack capitals."""
    if not column.is_free_text:
        return False
    length, lower_share = _wording(column)
    return length >= (_WORDS_OF_A_PHRASE if lower_share > 0.4 else _WORDS_BEYOND_A_NAME)


def is_recurring_prose(column: Column) -> bool:
    """Sentences that come a few times each, as with a row for every rater, are no levels."""
    distinct = len(column.cells.texts) if isinstance(column.cells, TextCells) else 0
    if distinct <= max(_MOST_LONG_LEVELS, len(column.cells) / _ROWS_OF_A_LEVEL):
        return False
    return _wording(column)[0] >= _WORDS_BEYOND_A_NAME


def _wording(column: Column) -> tuple[float, float]:
    """The plain words in a cell, and the share of them that is in lower case."""
    if named_as_person(column.name) or not isinstance(column.cells, TextCells):
        return 0, 0
    texts = column.cells.texts.str.head(_SAMPLED_CHARACTERS).sort()
    sample = [text for text in texts.gather_every(len(texts) // _SAMPLED_TEXTS + 1) if text]
    spaced, characters = _UNSPACED.subn(" ", " ".join(sample))
    words = [match[1] for match in map(_PLAIN_WORD.fullmatch, spaced.split()) if match]
    length = (len(words) + _WORDS_IN_A_CHARACTER * characters) / max(len(sample), 1)
    return length, sum(map(str.islower, words)) / max(len(words), 1)
