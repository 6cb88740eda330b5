"""What workers take from the catalogue and give to it. They load no SQL library for these."""

from typing import NamedTuple

from app.results.cards import Card
from app.tables.options import ReadOptions

Answer = tuple[str, str, float, str]
"""The version's ref, the id, the time, and the scores with commas between them."""


class StoredFile(NamedTuple):
    """What a worker needs to read a dataset."""

    id: str
    filename: str
    options: ReadOptions
    bytes: int


class SavedModel(NamedTuple):
    """A model whose files are in the store, ready for its row."""

    token: str
    model_sha256: str
    report_sha256: str
    card: Card
