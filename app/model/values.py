"""What a cell means. Training, JSON rows and scored files all read values through here."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from app.model.dates import DateOrder, read_date

# Missing in a number or date column. In a category these are levels: NA is also Namibia.
MISSING_WORDS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>"}
    | {"\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {"#spill!", "#calc!", "#error!", "#nv", "#wert!"}
)
UNITS = "$€£¥₹₩₽₺₪%"
_PADDING = " \t\r\n\x00\u00a0\u2007\u202f\u3000\ufeff\u200b"
_PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,40})(\.\d{1,40})?(e[+-]?\d{1,2})?", re.ASCII)


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{group} '’]\d{{3}})+|(?:{group}\d\d)+{group}\d{{3}})"
    return re.compile(
        rf"([+-]?)(?:[{UNITS[:-1]}] ?([+-]?))?({grouped}|\d*)(?:[{point}](\d*))?"
        rf"([eE][+-]?\d+)? ?([{UNITS}]?)",
        re.ASCII,
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", r"\.")}
_GROUP_MARKS = str.maketrans("", "", ",. '’")


def shown(text: str) -> str:
    """A name or level as it is displayed."""
    return unicodedata.normalize("NFC", text.strip(_PADDING))


def folded(text: str) -> str:
    """Equal for spellings that differ in case, padding or Unicode form."""
    return unicodedata.normalize("NFKC", text.strip(_PADDING)).casefold()


def level_key(text: str) -> str:
    """Equal for the spellings of one level. 30 and 30.0 are one; 030 is a code of its own."""
    key = folded(text)
    if key[-1:] == "." and key[-2:-1].isalnum():  # a word typed with a full stop
        key = key[:-1]
    if _PLAIN_NUMBER.fullmatch(key):
        key = f"{Decimal(key):f}"
        return key.rstrip("0").rstrip(".") if "." in key else key
    return key


def number_text(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def read_number(text: str, decimal: str) -> float | None:
    """The finite number that `text` spells with this decimal mark, if any."""
    text = unicodedata.normalize("NFKC", text.strip(_PADDING)).replace("−", "-")
    if text[:1] == "(" and text[-1:] == ")":
        text = "-" + text[1:-1]
    elif text[-1:] == "-" and ("." in text or "," in text):  # as accounting systems write it
        text = "-" + text[:-1]
    match = _NUMBER[decimal].fullmatch(text)
    if not match:
        return None
    sign, late_sign, whole, fraction, exponent, unit = match.groups("")
    if not (whole or fraction) or (sign and late_sign):
        return None
    number = float(f"{sign}{late_sign}{whole.translate(_GROUP_MARKS)}.{fraction}{exponent}")
    if not math.isfinite(number):
        return None
    return number / 100 if unit == "%" else number


@dataclass(frozen=True)
class Spelling:
    """How one column writes its values."""

    decimal: str = "."
    date_order: DateOrder | None = None
    serial_dates: bool = False
    na_values: tuple[str, ...] = ()
    first_year: int = 1940
    """Where the century of two-digit years begins."""
    percent: bool = False

    @cached_property
    def na_keys(self) -> frozenset[str]:
        return frozenset(map(level_key, self.na_values))

    @cached_property
    def na_numbers(self) -> list[float]:
        numbers = (self._either_number(text) for text in self.na_values)
        return [number for number in numbers if number is not None]

    def is_listed(self, text: str) -> bool:
        return bool(self.na_values) and level_key(text) in self.na_keys

    def is_missing(self, text: str) -> bool:
        return folded(text) in MISSING_WORDS or self.is_listed(text)

    def number(self, text: str) -> float | None:
        """NaN if missing; None if it is no number."""
        if self.is_missing(text):
            return math.nan
        number = self._either_number(text)
        return math.nan if number in self.na_numbers else number

    def date(self, text: str) -> float | None:
        """Days since 1970; NaN if missing; None if it is no date."""
        if self.is_missing(text):
            return math.nan
        return read_date(folded(text), self.date_order, self.serial_dates, self.first_year)

    def _either_number(self, text: str) -> float | None:
        # 28.7 can only be a decimal point, whatever the column's own mark.
        number = read_number(text, self.decimal)
        return read_number(text, ".") if number is None and self.decimal != "." else number
