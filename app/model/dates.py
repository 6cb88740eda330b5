"""Dates in their usual spellings, as days since 1970 on the clock of some time zone."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

DateOrder = Literal["dmy", "mdy", "ymd"]

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTH_NUMBERS = {
    name[:length].lower(): number for number, name in enumerate(MONTHS, 1) for length in (3, 4, 9)
}
FIRST_YEAR = 1940
_EPOCH = datetime(1970, 1, 1)
_LAST_SECOND = 253402300799
_SERIAL_OF_EPOCH = 25569

TIME = (
    r"(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>am|pm)? ?(?P<offset>(?:utc|gmt)?[+-]\d\d(?::?\d\d)?|z|utc|gmt)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(f"{form}(?:{TIME})?", re.ASCII)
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
_ISO = re.compile(r"\d{4}-\d\d-\d\d([t ][0-2]\d(?<!24):\d\d(:\d\d)?z?)?", re.ASCII)
_COMPACT = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)", re.ASCII)
_SERIAL = re.compile(r"\d{1,5}([.,]\d+)?", re.ASCII)


def read_date(
    text: str,
    order: DateOrder | None,
    *,
    numbers: bool = False,
    first_year: int = FIRST_YEAR,
    zone: str | None = None,
) -> float | None:
    """The date that lower-case `text` spells, if any. `numbers` admits 45292 and 20240101.

    A two-digit year lies in the century from `first_year`. A time with an offset is moved to
    `zone`, if there is one.
    """
    if _ISO.fullmatch(text) and (zone in (None, "z", "+00:00") or text[-1] != "z"):
        try:  # the usual form, over which the rest would take four times as long
            return (datetime.fromisoformat(text.rstrip("z")) - _EPOCH).total_seconds() / 86400
        except ValueError:
            pass
    if numbers and _SERIAL.fullmatch(text):
        return float(text.replace(",", ".")) - _SERIAL_OF_EPOCH
    for form in [*_FORMS, _COMPACT] if numbers else _FORMS:
        if match := form.fullmatch(text):
            part = match.groupdict()
            if "a" in part and order is None:
                return None
            try:
                moment = _moment(part, order or "", first_year)
                if zone and part.get("offset"):
                    moment += _shift(moment, part["offset"], zone)
            except (ValueError, KeyError, OverflowError):
                return None
            return ((moment - _EPOCH).total_seconds() + float(part.get("second") or 0)) / 86400
    return None


def _moment(part: dict[str, str], order: str, first_year: int) -> datetime:
    """To the minute."""
    if "a" in part:
        fields = dict(zip(order, (part["a"], part["b"], part["year"]), strict=True))
        day, month, digits = fields["d"], fields["m"], fields["y"].zfill(2)
    else:
        day, digits = part.get("day", "1"), part["year"]
        month = part.get("month") or str(_MONTH_NUMBERS[part["name"]])
    year = int(digits)
    if len(digits) == 2:
        year = first_year + (year - first_year) % 100
    hour = int(part.get("hour") or 0)
    if part.get("half"):
        hour = hour % 12 + (12 if part["half"] == "pm" else 0)
    return datetime(year, int(month), int(day), hour, int(part.get("minute") or 0))


def _shift(moment: datetime, offset: str, zone: str) -> timedelta:
    """From one clock to another."""
    try:
        moved = moment.replace(tzinfo=time_zone(offset)).astimezone(time_zone(zone))
    except OverflowError:  # 9999-12-31 and 0001-01-01 stand for "never" and "always"
        return timedelta()
    return moved.replace(tzinfo=None) - moment


@lru_cache(maxsize=256)
def time_zone(name: str) -> tzinfo:
    """A name such as Asia/Tokyo, or an offset such as +09:00 or z."""
    if "/" in name:
        return ZoneInfo(name)
    offset = name.lstrip("zutcgm").replace(":", "")
    distance = timedelta(hours=int(offset[1:3] or 0), minutes=int(offset[3:] or 0))
    return timezone(-distance if offset.startswith("-") else distance)


def date_text(days: float) -> str:
    moment = _EPOCH + timedelta(seconds=min(round(days * 86400), _LAST_SECOND))
    return moment.isoformat().removesuffix("T00:00:00")
