"""What a column's name says about its values."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ID_WORD = re.compile(
    r"(uu|gu|customer|cust|client|user|account|member|patient|subject|student|employee|person"
    r"|passenger|order|item|product|session|transaction|record|row|case|device|loan)?id"
    r"|id(no|nr|num|number|code)"
)
_PERSON = (
    "(customer|cust|client|user|account|acct|member|patient|subject|student|pupil|employee|person"
    "|participant|respondent|household|subscriber|visitor|buyer|borrower|player|individual|child)"
)
_KEY = "(id|no|nr|num|number|key|code|uuid|guid|ref)"
_ENTITY_NAME = re.compile(
    rf"id( ?{_KEY})?|e ?mail( address)?|{_PERSON}( ?name)?|(.* )?{_PERSON} ?{_KEY}|id {_PERSON}"
)
_PLACE_NAME = re.compile(
    r"(store|shop|site|branch|school|class|hospital|clinic|firm|company|plant|machine|device|sensor"
    rf"|station|product|item|vendor|supplier|seller|team|batch|dept|department)( ?{_KEY})?"
)
_CODE_NAME = re.compile(r"(.* )?(zip( [59])?|(zip|post|postal|area|pin)?(?<!of )code|plz|fips|sku)")
_TIME_NAME = re.compile(
    r"t|trend|(.* )?(date|datetime|time|timestamp|day|week|month|quarter|year|yr|period|season)"
)
_PERSON_NAME = re.compile(
    r"((full|first|last|sur|customer|client|user|patient|person|passenger|employee|contact) ?)?name"
    r"|(.* )?(address|author)"
)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def named_as_id(name: str) -> bool:
    words = _words(name)
    return bool(words) and (bool(_ID_WORD.fullmatch(words[-1])) or words[0] == "id")


def named_as_entity(name: str) -> bool:
    """As `customer` and `PatientNo` are, but not `customers` or `years_as_customer`."""
    return bool(_ENTITY_NAME.fullmatch(" ".join(_words(name))))


def named_as_key(name: str) -> bool:
    """Whether its numbers are likelier to tell things apart than to measure them."""
    is_place = _PLACE_NAME.fullmatch(" ".join(_words(name)))
    return bool(is_place) or named_as_id(name) or named_as_entity(name)


def named_as_person(name: str) -> bool:
    """As `full_name` and `billing_address` are, but not `product_name`."""
    return bool(_PERSON_NAME.fullmatch(" ".join(_words(name))))


def named_as_code(name: str) -> bool:
    """As `zip` and `area_code` are, but not `lines_of_code`."""
    return bool(_CODE_NAME.fullmatch(" ".join(_words(name))))


def named_as_time(name: str) -> bool:
    """As `t` and `fiscal_year` are, but not `years`."""
    return bool(_TIME_NAME.fullmatch(" ".join(_words(name))))
