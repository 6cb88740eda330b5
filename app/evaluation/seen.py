"""Tells the rows that a model learned from, by 64-bit hashes of their values."""

import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.arrays import Floats, Ints, Mask
from app.model.fields import BLANK, UNSEEN, CategoryField, Cells, Field
from app.results.reports import Report
from app.threads import parallel_map

Prints = NDArray[np.uint64]
_BLOCK_ROWS = 2**17
"""With shorter arrays, threads spend their time on handing the interpreter over."""
_DRAWN_ROWS = 5000
_FEW_TWINS = 0.05
NO_GROUP = np.uint64(2**64 - 1)
COARSE = 0.001
"""The chance of a match from which equal rows needn't be copies."""


def fingerprints(columns: Iterable[NDArray[Any]]) -> Prints:
    """Of each row. Equal values give equal hashes, on any machine and in any number type."""
    columns = [_of_texts(x.tolist()) if x.dtype == object else x for x in columns]
    prints = np.zeros(len(columns[0]), np.uint64)

    def fill(start: int) -> None:
        rows = slice(start, start + _BLOCK_ROWS)
        _mix(prints[rows], (column[rows] for column in columns))

    parallel_map(fill, range(0, len(prints), _BLOCK_ROWS), len(prints) * len(columns))
    return prints


def _mix(prints: Prints, columns: Iterable[NDArray[Any]]) -> None:
    for column in columns:
        # Adding 0 gives -0 the form of 0, and fmin gives every NaN one form.
        values = np.add(column, 0.0, dtype=np.float64)
        if column.dtype.kind == "f" and np.isnan(values.max()):
            np.fmin(values, np.inf, out=values)
        prints ^= (bits := values.view(np.uint64))
        prints ^= np.right_shift(prints, np.uint64(32), out=bits)
        prints *= np.uint64(0x9E3779B97F4A7C15)


def as_numbers(field: Field, values: NDArray[Any]) -> NDArray[Any]:
    """A level by its name, so that a row has one hash in every version of a model."""
    if isinstance(field, CategoryField):
        return _of_levels(field).take(values)
    return _of_texts(values.tolist()) if values.dtype == object else values


def row_prints(fields: Iterable[Field], columns: Iterable[NDArray[Any]]) -> Prints:
    return fingerprints(map(as_numbers, fields, columns))


def group_prints(field: Field, cells: Cells) -> Prints:
    """Of each row's group. NO_GROUP stands for a missing one."""
    if isinstance(field, CategoryField):
        codes, distinct = cells.distinct()
        keys = [field.key(cell) for cell in distinct]
        values = np.where(list(map(bool, keys)), _of_texts(keys), np.nan)[codes]
    else:
        values = field.read_column(cells).values
    return np.where(np.isnan(values), NO_GROUP, fingerprints([values, np.ones(len(values))]))


def lots(keys: NDArray[Any], seed: int) -> Floats:
    """A number from 0 to 1 for each key, as if drawn at random, and the same on any machine."""
    salt = np.full(len(keys), seed + 0.1)
    return np.asarray(fingerprints([keys, salt, salt]) / 2.0**64)


def held_out_mask(report: Report, rows: int) -> Mask | None:
    """For each of the `rows` of the model's own table. Format 1 didn't record that."""
    record = report.get("held_out")
    if record and record["rows"] == rows:
        return np.unpackbits(record["bits"], count=rows).view(bool)
    return None


def are_told_apart(report: Report) -> bool:
    """Whether a row with the hash of one that the model learned from is most likely that row."""
    if "seen" not in report:
        return False
    seen = report["seen"]
    return not report["is_coarse"] or bool(np.mean(seen[1:] == seen[:-1]) < _FEW_TWINS)


@lru_cache(maxsize=256)
def _of_levels(field: CategoryField) -> NDArray[Any]:
    return np.append(_of_texts(field.level_keys), [UNSEEN, BLANK]).astype(np.int32)


def _of_texts(texts: Iterable[str]) -> NDArray[Any]:
    return np.array([zlib.crc32(text.encode(errors="replace")) >> 1 for text in texts], np.int32)


def matches(prints: Prints, known: Prints) -> Mask:
    """`known` is in order."""
    if not len(known):
        return np.zeros(len(prints), bool)
    order = np.argsort(prints)  # a search is far quicker in order
    found = np.empty(len(prints), bool)
    found[order] = known.take(np.searchsorted(known, prints[order]), mode="clip") == prints[order]
    return found


def chance_of_a_match(columns: Sequence[NDArray[Any]], rows: Ints, known: Prints) -> float:
    """How often a row of numbers is among `known` when each value is drawn from another row."""
    some = np.random.default_rng(0).choice(rows, _DRAWN_ROWS + len(columns))
    drawn = np.zeros(_DRAWN_ROWS, np.uint64)
    _mix(drawn, (column[some[i : i + _DRAWN_ROWS]] for i, column in enumerate(columns)))
    return float(matches(drawn, known).mean())


def seen_rows(prints: Prints, known: Prints, is_coarse: bool, is_sure: bool = False) -> Mask:
    """Those among `known`. Coarse rows also match by chance, so only the excess counts there.

    `is_sure` says that these rows do include the known ones.
    """
    found = matches(prints, known)
    if not is_coarse:
        return found
    distinct, copies = np.unique(known, return_counts=True)
    # A new row matches about as often as one known row matches another.
    chance = copies[copies > 1].sum() / len(known)
    expected = chance * len(prints)
    is_chance = np.count_nonzero(found) <= expected + 3 * (expected * (1 - chance)) ** 0.5
    if is_chance and not is_sure:
        return np.zeros(len(prints), bool)
    order = np.argsort(prints, kind="stable")
    ordered, is_seen = prints[order], np.empty(len(prints), bool)
    # The rarest known rows tell what share of the training rows is here.
    share = matches(distinct[copies == copies.min()], ordered).mean()
    in_training = np.searchsorted(known, ordered, "right") - np.searchsorted(known, ordered)
    is_seen[order] = (
        np.arange(len(prints)) - np.searchsorted(ordered, ordered) < share * in_training
    )
    return is_seen
