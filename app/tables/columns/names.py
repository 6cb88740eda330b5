"""What a column's name says about its values."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ID_WORD = re.compile(
    r"(uu|gu|customer|cust|client|user|account|member|patient|subject|student|employee|person"
    r"|passenger|order|item|product|session|transaction|record|row|case|device|loan)?id"
)
_CODE_NAME = re.compile(r"(.* )?(zip( [59])?|(zip|post|postal|area|pin)?(?<!of )code|plz|fips|sku)")
_PERSON_NAME = re.compile(
    r"((full|first|last|sur|customer|client|user|patient|person|passenger|employee|contact) ?)?name"
    r"|(.* )?(address|author)"
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def named_as_id(name: str) -> bool:
    words = _words(name)
    return bool(words) and (bool(_ID_WORD.fullmatch(words[-1])) or words[0] == "id")


def named_as_person(name: str) -> bool:
    """As `full_name` and `billing_address` are, but not `product_name`."""
    return bool(_PERSON_NAME.fullmatch(" ".join(_words(name))))


def named_as_code(name: str) -> bool:
    """As `zip` and `area_code` are, but not `lines_of_code`."""
    return bool(_CODE_NAME.fullmatch(" ".join(_words(name))))
