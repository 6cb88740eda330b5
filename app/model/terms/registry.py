"""The kinds of term. A new one is a file in this package and a line here."""

from app.model.terms.base import Term
from app.model.terms.calendar import Calendar
from app.model.terms.missing_flag import MissingFlag
from app.model.terms.one_hot import OneHot
from app.model.terms.scaled import Scaled
from app.model.terms.words import Words

TERMS: list[type[Term]] = [
    Scaled,
    MissingFlag,
    Calendar,
    OneHot,
    Words,
]
