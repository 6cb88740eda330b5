"""Fits an encoder to training rows, and feeds it a table's rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Floats, Inputs, Ints, Matrix, WordColumns
from app.model.encoder import Encoder
from app.model.fields import CategoryField, Field, TextField
from app.model.profile import LevelProfile, NumberProfile, Profile, TextProfile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Term
from app.model.terms.calendar import Calendar
from app.model.terms.registry import TERMS
from app.model.weights import of_rows
from app.tables.columns.column import Column
from app.threads import parallel_map

_BLOCK_CELLS = 2**19
_TEXTS_IN_A_BLOCK = 8192
_MOST_PROFILED_TEXTS = 100_000


def fit_encoder(
    signature: Signature,
    columns: list[Column],
    rows: Ints,
    encoding: Encoding,
    weights: Floats | None = None,
    profiles: Mapping[str, Profile] = {},
) -> Encoder:
    """`weights` are those of `rows`. A column that has one of `profiles` goes by that."""
    wide = sum(len(field.levels) > encoding.max_levels for field in signature.categories)
    encoding = replace(
        encoding,
        more_levels=encoding.more_levels // max(wide, 1),
        max_words=encoding.max_words // max(len(signature.texts), 1),
    )

    def fit(column: Column) -> list[Term]:
        field, profile = (
            column.field,
            profiles.get(column.name) or profile_of(column, rows, weights),
        )
        return [term for kind in TERMS for term in kind.fit(field, profile, encoding)]

    columns = [column for column in columns if column.name != signature.exposure]
    numbers_first = sorted(columns, key=lambda column: not column.is_numeric)
    by_column = parallel_map(fit, numbers_first, len(rows) * len(columns))
    return Encoder(signature, [term for terms in by_column for term in terms])


def profile_of(column: Column, rows: Ints, weights: Floats | None) -> Profile:
    values = column.values.take(rows)
    if isinstance(column.field, CategoryField):
        return LevelProfile.empty(len(column.field.levels)).update(values, weights)
    if isinstance(column.field, TextField):
        sample = np.random.default_rng(0).permutation(len(rows))[:_MOST_PROFILED_TEXTS]
        return TextProfile().update(values[sample], of_rows(weights, sample))
    return NumberProfile().update(values, weights)


def condensed(field: Field, profile: Profile, middle: tuple[float, float] | None) -> Profile:
    """With only as many of its values as its terms need. Its median lies within `middle`."""
    if not isinstance(profile, NumberProfile) or not (middle or profile.is_bulky):
        return profile
    examples = Calendar.examples(field, profile)
    return (profile.clipped(*middle) if middle else profile.binned()).showing(examples)


def encode(encoder: Encoder, columns: list[Column], rows: Ints) -> Matrix:
    """Block by block, so that the rows are never held a second time."""
    dense = np.empty((len(rows), encoder.dense_width), order="F")
    codes = np.empty((len(rows), encoder.block_count), np.int32, order="F")
    numbers = [column.values for column in columns if column.is_numeric]
    levels = [column.values for column in columns if isinstance(column.field, CategoryField)]
    texts = [column.values for column in columns if isinstance(column.field, TextField)]
    step = _TEXTS_IN_A_BLOCK if texts else max(_BLOCK_CELLS // len(columns), 2048)

    def fill(start: int) -> tuple[WordColumns | None, Floats | None]:
        block = slice(start, start + step)
        inputs = Inputs(
            _take(numbers, rows[block], float),
            _take(levels, rows[block], np.int32),
            _take(texts, rows[block], object),
        )
        matrix = encoder.transform(inputs)
        dense[block], codes[block] = matrix.dense, matrix.codes
        return matrix.words, matrix.offset

    by_block = parallel_map(fill, range(0, len(rows), step), len(rows) * len(columns))
    words = [part for part, _ in by_block if part is not None]
    offsets = [part for _, part in by_block if part is not None]
    return Matrix(
        dense,
        codes,
        encoder.width,
        words=WordColumns.stacked(words) if words else None,
        offset=np.concatenate(offsets) if offsets else None,
    )


def _take(columns: list[NDArray[Any]], rows: Ints, dtype: type) -> NDArray[Any]:
    taken: NDArray[Any] = np.empty((len(rows), len(columns)), dtype, order="F")
    for i, column in enumerate(columns):
        column.take(rows, out=taken[:, i], mode="clip")  # the default mode would copy
    return taken
