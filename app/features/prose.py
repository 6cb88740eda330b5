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


def is_prose(column: Column) -> bool:
    """Its texts are longer than names are, or are phrases that mostly lack capitals."""
    if not (column.is_free_text and isinstance(column.cells, TextCells)):
        return False
    texts = column.cells.texts.str.head(_SAMPLED_CHARACTERS).sort()
    sample = [text for text in texts.gather_every(len(texts) // _SAMPLED_TEXTS + 1) if text]
    spaced, characters = _UNSPACED.subn(" ", " ".join(sample))
    words = [match[1] for match in map(_PLAIN_WORD.fullmatch, spaced.split()) if match]
    length = (len(words) + _WORDS_IN_A_CHARACTER * characters) / max(len(sample), 1)
    is_phrase = length >= _WORDS_OF_A_PHRASE and sum(map(str.islower, words)) > 0.4 * len(words)
    return not named_as_person(column.name) and (is_phrase or length >= _WORDS_BEYOND_A_NAME)
