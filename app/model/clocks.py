"""Times of day and durations in their usual spellings, as seconds."""

import re

DAY = 86400
_AMOUNT = r"\d{1,12}(?:[.,]\d+)?"
_TIME = re.compile(
    r"(?P<hours>\d\d?)(?:([:.])(?P<minutes>[0-5]\d)(?:\2(?P<seconds>[0-5]\d(?:[.,]\d+)?))?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)?",
    re.ASCII,
)
_DAYS = re.compile(r"([+-]?\d{1,9}) ?days?(?:,? \+?(\d.*))?", re.ASCII)
_CLOCK = re.compile(r"([+-]?)(\d{1,9}):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?", re.ASCII)
_ISO = re.compile(
    rf"([+-]?)p(?=.)(?:({_AMOUNT})w)?(?:({_AMOUNT})d)?"
    rf"(?:t(?=.)(?:({_AMOUNT})h)?(?:({_AMOUNT})m)?(?:({_AMOUNT})s)?)?",
    re.ASCII,
)


def _seconds(amounts: tuple[str | None, ...], sign: str = "") -> float:
    """Of the last so many of weeks, days, hours, minutes and seconds."""
    units = zip(reversed(amounts), (1, 60, 3600, DAY, 7 * DAY), strict=False)
    total = sum(float(amount.replace(",", ".")) * unit for amount, unit in units if amount)
    return -total if sign == "-" else total


def read_time(text: str) -> float | None:
    """Since midnight, of lower-case `text` such as 18:30, 6:30 pm or 18.30.00."""
    if not (match := _TIME.fullmatch(text)):
        return None
    seconds, half = _seconds(match.group("hours", "minutes", "seconds")), match["half"]
    if half:
        noon = DAY / 2
        return seconds % noon + (noon if half == "p" else 0) if int(match["hours"]) <= 12 else None
    could_be_a_number = not (match["seconds"] or ":" in text)
    return None if could_be_a_number or seconds > DAY else seconds


def read_duration(text: str, starts_at_minutes: bool = False) -> float | None:
    """Of lower-case `text` such as 1:23:45, p1dt2h or 2 days 03:00:00.

    12:30 is hours and minutes unless `starts_at_minutes`; 12:30.5 is minutes and seconds.
    """
    if match := _ISO.fullmatch(text):
        return _seconds(match.groups()[1:], match[1])
    if match := _DAYS.fullmatch(text):  # as pandas and Python write it, the sign is the days' alone
        rest = _read_clock(match[2], starts_at_minutes=False) if match[2] else 0
        return None if rest is None else int(match[1]) * DAY + rest
    return _read_clock(text, starts_at_minutes)


def _read_clock(text: str, starts_at_minutes: bool) -> float | None:
    if not (match := _CLOCK.fullmatch(text)):
        return None
    sign, first, second, third, fraction = match.groups("")
    if third:
        return _seconds((first, second, third + fraction), sign)
    if fraction or starts_at_minutes:
        return _seconds((first, second + fraction), sign)
    return _seconds((first, second, None), sign)


def clock_text(seconds: float) -> str:
    """Reads back as a duration, and within a day as a time."""
    minutes, micros = divmod(round(abs(seconds) * 10**6), 60 * 10**6)
    text = f"{minutes // 60:02}:{minutes % 60:02}:{micros / 10**6:09.6f}".rstrip("0").rstrip(".")
    return f"-{text}" if seconds < 0 else text
