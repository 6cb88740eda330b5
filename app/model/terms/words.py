"""A text as a column for each of its commoner words, as scikit-learn's `TfidfVectorizer`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.model.arrays import Floats, Inputs, WordColumns
from app.model.fields import Field
from app.model.profile import Profile, TextProfile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Notes, Term, Transform
from app.model.words import words_of

_FEWEST_ROWS = 2


@dataclass(frozen=True, kw_only=True)
class Words(Term):
    """A word's value is (1 + the log of its count) × its `idf`, and a text's have length 1."""

    kind = "words"

    words: list[str]
    """The commonest first."""
    idf: Floats

    @property
    def level_names(self) -> list[str]:
        return self.words

    @property
    def names(self) -> list[str]:
        return [f"{self.column}:{word}" for word in self.words]

    @property
    def words_in_a_row(self) -> float:
        """About how many of them a training row has."""
        return float(np.exp(1 - self.idf).sum())

    @classmethod
    def fit(cls, field: Field, profile: Profile, encoding: Encoding) -> list[Self]:
        if not isinstance(profile, TextProfile):
            return []
        words = [word for word, rows in profile.rows.items() if rows >= _FEWEST_ROWS]
        words = sorted(words, key=lambda word: (-profile.counts[word], word))[: encoding.max_words]
        idf = [1 + math.log((1 + profile.count) / (1 + profile.counts[word])) for word in words]
        return [cls(column=field.name, words=words, idf=np.array(idf))]

    @classmethod
    def compile(cls, terms: Sequence[Self], starts: list[int], signature: Signature) -> Transform:
        places = [signature.places[term.column] for term in terms]
        first, idf = starts[0], np.concatenate([term.idf for term in terms])
        tables = [
            {word: start - first + i for i, word in enumerate(term.words)}
            for term, start in zip(terms, starts, strict=True)
        ]
        owners = np.repeat(np.arange(len(terms)), [len(term.words) for term in terms])
        width = len(idf) or 1

        def transform(inputs: Inputs, notes: Notes) -> WordColumns:
            found = [
                row * width + table[word]
                for table, place in zip(tables, places, strict=True)
                for row, text in enumerate(inputs.texts[:, place].tolist())
                for word in words_of(text)
                if word in table
            ]
            cells, counts = np.unique(np.array(found, np.int64), return_counts=True)
            rows, columns = np.divmod(cells, width)
            values, texts = (1 + np.log(counts)) * idf[columns], rows * len(terms) + owners[columns]
            values /= np.sqrt(np.bincount(texts, values**2)[texts])
            row_starts = np.searchsorted(rows, np.arange(len(inputs.texts) + 1))
            return WordColumns(first, row_starts, (columns + first).astype(np.int32), values)

        return transform
