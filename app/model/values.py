"""How text spells names, levels, numbers and truth values."""

import math
import re
import unicodedata

MISSING_WORDS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>"}
    | {"\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {"#spill!", "#calc!", "#error!", "#nv", "#wert!"}
)
"""Missing among numbers and dates. Among words they are levels: NA is also Namibia."""
TRUTH_WORDS = dict.fromkeys(("1", "true", "t", "yes", "y"), True)
TRUTH_WORDS |= dict.fromkeys(("0", "false", "f", "no", "n"), False)
EXACT = 2**53
"""Below it, a double holds every whole number."""
UNITS = "$€£¥₹₩₽₺₪%"
PADDING = " \t\r\n\x00\u00a0\u2007\u202f\u3000\ufeff\u200b"
# Typed numbers are written with a fourth decimal where three could be taken for thousands.
_BAND = re.compile(r"([(\[])(-?\d+(?:\.\d+)?), (-?\d+(?:\.\d+)?)([)\]])")
_IDLE_ZEROS = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:\.0+|(\.\d{3,}?)0*)?", re.ASCII)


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
    return unicodedata.normalize("NFC", text.strip(PADDING))


def folded(text: str) -> str:
    """Equal for spellings that differ in case, padding or Unicode form."""
    text = text.strip(PADDING)
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def level_key(text: str) -> str:
    """Equal for the spellings of one level. 30 and 30.0 are one; 030, 3.1 and 3.10 are not."""
    key = folded(text)
    if key[-1:] == "." and key[-2:-1].isalnum():  # a word typed with a full stop
        key = key[:-1]
    if number := _IDLE_ZEROS.fullmatch(key):
        return number[1] + (number[2] or "")
    return key


def truth_values(keys: set[str]) -> dict[str, bool]:
    """Every spelling of yes and no, if these level keys are just that. Otherwise nothing."""
    keys = keys - MISSING_WORDS
    mixes_letters = keys & {"t", "f"} and keys & {"y", "n"}
    is_truth = {TRUTH_WORDS.get(key) for key in keys} == {True, False} and not mixes_letters
    return TRUTH_WORDS if is_truth else {}


def number_text(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")  # adding zero turns -0 into 0


def band_in_floats(text: str) -> str | None:
    """A band such as (20, 30] as pandas respells it once its column has a gap: (20.0, 30.0]."""
    band = _BAND.fullmatch(text)
    return f"{band[1]}{float(band[2])}, {float(band[3])}{band[4]}" if band else None


def read_number(text: str, decimal: str) -> float | None:
    """The finite number that `text` spells with this decimal mark, if any."""
    text = unicodedata.normalize("NFKC", text.strip(PADDING)).replace("−", "-")
    if text[:1] == "(" and text[-1:] == ")":
        text = "-" + text[1:-1]
    elif text[-1:] == "-":  # as accounting systems write it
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
