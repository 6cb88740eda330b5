"""Fits an encoder to training rows, and feeds it a table's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Floats, Inputs, Ints, Matrix
from app.model.encoder import Encoder
from app.model.fields import CategoryField
from app.model.profile import LevelProfile, NumberProfile, Profile
from app.model.signature import Signature
from app.model.terms.base import Encoding, Term
from app.model.terms.registry import TERMS
from app.tables.columns.column import Column
from app.threads import parallel_map

_BLOCK_CELLS = 2**19


def fit_encoder(
    signature: Signature,
    columns: list[Column],
    rows: Ints,
    encoding: Encoding,
    weights: Floats | None = None,
) -> Encoder:
    """`weights` are those of `rows`."""

    def fit(column: Column) -> list[Term]:
        field, profile = column.field, _profile(column, rows, weights)
        return [term for kind in TERMS for term in kind.fit(field, profile, encoding)]

    columns = [column for column in columns if column.name != signature.exposure]
    numbers_first = sorted(columns, key=lambda column: not column.is_numeric)
    by_column = parallel_map(fit, numbers_first, len(rows) * len(columns))
    return Encoder(signature, [term for terms in by_column for term in terms])


def _profile(column: Column, rows: Ints, weights: Floats | None) -> Profile:
    values = column.values.take(rows)
    if isinstance(column.field, CategoryField):
        return LevelProfile.empty(len(column.field.levels)).update(values, weights)
    return NumberProfile().update(values, weights)


def encode(encoder: Encoder, columns: list[Column], rows: Ints) -> Matrix:
    """Block by block, so that the rows are never held a second time."""
    dense = np.empty((len(rows), encoder.dense_width), order="F")
    codes = np.empty((len(rows), encoder.block_count), np.int32, order="F")
    numbers = [column.values for column in columns if column.is_numeric]
    levels = [column.values for column in columns if not column.is_numeric]
    step = max(_BLOCK_CELLS // len(columns), 2048)

    def fill(start: int) -> Floats | None:
        block = slice(start, start + step)
        inputs = Inputs(_take(numbers, rows[block], float), _take(levels, rows[block], np.int32))
        matrix, _ = encoder.transform(inputs)
        dense[block], codes[block] = matrix.dense, matrix.codes
        return matrix.offset

    by_block = parallel_map(fill, range(0, len(rows), step), len(rows) * len(columns))
    offsets = [offset for offset in by_block if offset is not None]
    return Matrix(dense, codes, encoder.width, offset=np.concatenate(offsets) if offsets else None)


def _take(columns: list[NDArray[Any]], rows: Ints, dtype: type) -> NDArray[Any]:
    taken: NDArray[Any] = np.empty((len(rows), len(columns)), dtype, order="F")
    for i, column in enumerate(columns):
        column.take(rows, out=taken[:, i], mode="clip")  # the default mode would copy
    return taken
