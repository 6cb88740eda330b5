"""Dates in their usual spellings, as days since 1970. A time counts as written, in any zone."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from app.model.arrays import Floats, Ints

DateOrder = Literal["dmy", "mdy", "ymd"]

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTH_NUMBERS = {
    name[:length].lower(): number for number, name in enumerate(MONTHS, 1) for length in (3, 4, 9)
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_SECOND = 253402300799
_SERIAL_OF_EPOCH = 25569

_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>am|pm)? ?(?:z|utc|gmt)?(?:[+-]\d\d:?\d\d|[+-]\d\d)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        # With dots, a short year needs padded fields, as 1.2.10 is likelier a version.
        rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2{_YEAR}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?(?P<name>[a-z]{{3,9}})\.?,?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}(?P<name>[a-z]{{3,9}})\.?[- ]{_DAY},?[- ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<name>[a-z]{3,9})[- ](?P<year>\d{4})",
    )
]
_COMPACT = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)", re.ASCII)
_SERIAL = re.compile(r"\d{1,5}([.,]\d+)?", re.ASCII)


def read_date(
    text: str, order: DateOrder | None, numbers: bool = False, first_year: int = 1940
) -> float | None:
    """The date that lower-case `text` spells, if any. `numbers` admits 45292 and 20240101.

    A two-digit year lies in the century from `first_year`.
    """
    if numbers and _SERIAL.fullmatch(text):
        return float(text.replace(",", ".")) - _SERIAL_OF_EPOCH
    for form in [*_FORMS, _COMPACT] if numbers else _FORMS:
        if match := form.fullmatch(text):
            try:
                return _days(match.groupdict(), order, first_year)
            except (ValueError, KeyError):
                return None
    return None


def _days(part: dict[str, str], order: DateOrder | None, first_year: int) -> float | None:
    if "a" in part:
        if order is None:
            return None
        fields = dict(zip(order, (part["a"], part["b"], part["year"]), strict=True))
        day, month, part["year"] = fields["d"], fields["m"], fields["y"].zfill(2)
    else:
        day, month = part.get("day", "1"), part.get("month") or str(_MONTH_NUMBERS[part["name"]])
    year = int(part["year"])
    if len(part["year"]) == 2:
        year = first_year + (year - first_year) % 100
    hour = int(part.get("hour") or 0)
    if part.get("half"):
        hour = hour % 12 + (12 if part["half"] == "pm" else 0)
    moment = datetime(year, int(month), int(day), hour, int(part.get("minute") or 0), tzinfo=UTC)
    seconds = (moment - _EPOCH).total_seconds() + float(part.get("second") or 0)
    return seconds / 86400


def date_text(days: float) -> str:
    moment = _EPOCH + timedelta(seconds=min(round(days * 86400), _LAST_SECOND))
    return moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def calendar_parts(days: Floats) -> tuple[Ints, Ints]:
    """Indexes into MONTHS and WEEKDAYS."""
    whole = np.floor(days).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return months % 12, (whole + 3) % 7
