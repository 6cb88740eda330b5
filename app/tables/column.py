"""A typed column."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from app.errors import Invalid
from app.model.arrays import Coded, Floats, Ints, Mask
from app.model.values import Spelling, level_key, shown
from app.tables.cells import distinct_numbers, distinct_texts
from app.tables.options import ColumnType

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ID_WORD = re.compile(
    r"(uu|gu|customer|cust|client|user|account|member|patient|subject|student|employee|person"
    r"|passenger|order|item|product|session|transaction|record|row|case|device|loan)?id"
)


def named_as_id(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    return bool(words) and (bool(_ID_WORD.fullmatch(words[-1])) or words[0] == "id")


@dataclass(eq=False)
class Column:
    name: str
    type: ColumnType
    spelling: Spelling
    data: Floats | pl.Series
    """Numbers or days, with NaN for missing; or the cells of a category or text."""
    problem: Invalid | None = None
    """Why it can't be used. Only a request that needs this column fails."""
    declared: bool = False
    """Whether the user gave its type."""
    merged: list[str] = field(default_factory=list, init=False)
    """Some spellings that `coded` took for one level."""

    @property
    def numbers(self) -> Floats:
        assert isinstance(self.data, np.ndarray)
        return self.data

    @property
    def is_numeric(self) -> bool:
        return self.type in ("number", "date")

    @cached_property
    def coded(self) -> Coded:
        """The levels in sort order, the blank last, each in its commonest spelling."""
        if isinstance(self.data, np.ndarray):
            return distinct_numbers(self.data)
        codes, texts = distinct_texts(self.data)
        keys = [self._key(text) for text in texts]
        spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for key, text, count in zip(keys, texts, np.bincount(codes).tolist(), strict=True):
            spellings[key][shown(text) if key else ""] += count
        names = {key: min(seen, key=lambda s: (-seen[s], s)) for key, seen in spellings.items()}
        self.merged = next((sorted(seen) for seen in spellings.values() if len(seen) > 1), [])
        order = sorted(names, key=lambda key: _sort_key(names[key]))
        place = {key: i for i, key in enumerate(order)}
        renumber: Ints = np.array(
            [place[key] for key in keys], np.int16 if len(keys) < 2**15 else np.int32
        )
        return Coded(renumber[codes], [names[key] for key in order])

    def _key(self, text: str) -> str:
        key = level_key(text)
        return "" if key in self.spelling.na_keys else key

    @cached_property
    def missing(self) -> Mask:
        if isinstance(self.data, np.ndarray):
            return np.isnan(self.data)
        if self.type == "text":
            cells = self.data.cast(pl.String).str.strip_chars().fill_null("")
            return cells.is_in(["", *self.spelling.na_values]).to_numpy()
        codes, levels = self.coded
        return np.equal(codes, len(levels) - 1) & (levels[-1] == "")

    @cached_property
    def groups(self) -> Ints:
        """A number for each distinct value, in sort order. Each missing value has its own."""
        if isinstance(self.data, np.ndarray):
            codes = np.unique(self.data, return_inverse=True)[1]
        elif self.type == "text" or named_as_id(self.name):  # ids can differ in case alone
            texts = self.data.cast(pl.String).str.strip_chars().fill_null("")
            codes = texts.rank("dense").to_numpy().astype(np.intp) - 1
        else:
            codes = self.coded.codes.astype(np.intp)
        codes[self.missing] = len(codes) + np.arange(self.missing.sum())
        return codes


def _sort_key(level: str) -> tuple[int, float, str]:
    if re.fullmatch(r"-?\d+(\.\d+)?", level):
        return 0, float(level), level
    return (1 if level else 2), 0, level
