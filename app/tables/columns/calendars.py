"""What a column's dates leave unsaid: the order of their parts, their century and their zone."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from app.model.arrays import Floats
from app.model.dates import FIRST_YEAR, TIME, DateOrder, time_zone
from app.model.fields import DateField
from app.tables.columns.cells import TextCells

NEEDS_ORDER = r"^\s*(\d\d?)[-/.](\d\d?)[-/.]\d\d"
SHORT_YEAR = r"^\s*\d\d?[-/. ]\w+[-/. ]\d\d\b"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def count_orders(cells: TextCells) -> Counter[str]:
    """How many cells need an order (`any`), and how many of them fit only `dmy` or only `mdy`."""
    parts = cells.texts.str.normalize("NFKC").str.extract_groups(NEEDS_ORDER).struct.unnest()
    first, second = (part.cast(pl.Int8, strict=False).fill_null(0).to_numpy() for part in parts)
    found = {"any": first > 0, "dmy": first > 12, "mdy": second > 12}
    return Counter({name: int(cells.counts[texts].sum()) for name, texts in found.items()})


def settle_order(counts: Counter[str]) -> DateOrder | None:
    """None if no cell needs one, or if the user has to say."""
    if counts["dmy"] == counts["mdy"]:
        return None
    return "dmy" if counts["dmy"] > counts["mdy"] else "mdy"


def may_start_with_year(cells: TextCells) -> bool:
    """Whether, read day first, it would have hardly any days of the month but very many years."""
    parts = cells.texts.str.extract_groups(r"^\s*(\d\d)[-/.]\d\d[-/.]([0-3]\d)\b").struct.unnest()
    first, last = (part.drop_nulls() for part in parts)
    return first.n_unique() < 10 and last.n_unique() > 20 and "01" not in first


def century_start(days: Floats) -> int:
    """Two-digit years lie as close together as they can: 35 beside 60 and 90 is 1935."""
    dates = days[~np.isnan(days)].astype("datetime64[D]")
    years = np.unique((dates.astype("datetime64[Y]").astype(int) + 1970) % 100)
    gaps = dict(zip(years.tolist(), np.diff(years, prepend=years[-1:] - 100).tolist(), strict=True))
    spans = [
        (gap, first)
        for year, gap in gaps.items()
        for first in (1900 + year, 2000 + year)
        if 1920 <= first <= 2030 and first + 100 - gap <= 2055
    ]
    gap, first = max(spans, default=(0, FIRST_YEAR))
    return first - (gap - 1) // 2


def find_zone(cells: TextCells, field: DateField) -> str | None:
    """The zone whose summer time explains the cells' offsets; failing that, the commonest offset.

    `field` reads the cells, in UTC.
    """
    found = cells.texts.str.to_lowercase().str.extract_groups(TIME).struct.field("offset")
    zoned = pl.DataFrame({"text": cells.texts, "offset": found, "count": cells.counts}).drop_nulls()
    totals = zoned.group_by("offset").agg(pl.sum("count")).sort("count", "offset")
    offsets = {text: _offset(text) for text in totals["offset"] if _offset(text) is not None}
    if len(set(offsets.values())) > 1:
        # One cell for each day and offset is enough to tell zones apart.
        day = pl.col("text").str.to_lowercase().str.replace(TIME, "").alias("day")
        samples = zoned.group_by(day, "offset").agg(pl.min("text"))
        days = field.read_column(TextCells(np.arange(len(samples)), samples["text"])).values
        instants = [
            (_EPOCH + timedelta(days=instant), offsets[offset])
            for instant, offset in zip(days.tolist(), samples["offset"], strict=True)
            if abs(instant) < 100_000
        ]
        for zone in _named_zones():
            if all(at.astimezone(time_zone(zone)).utcoffset() == own for at, own in instants):
                return zone
    return next(reversed(offsets), field.zone)


def _offset(text: str) -> timedelta | None:
    try:
        return time_zone(text).utcoffset(None)
    except ValueError:  # its cell is reported when the column is read
        return None


@cache
def _named_zones() -> list[str]:
    return sorted(name for name in available_timezones() if "/" in name)
