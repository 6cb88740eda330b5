"""Where the database is, and how to connect to it."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import sqlalchemy as sa

from app.errors import Invalid

_POSTGRES = re.compile(
    r"postgres(?:ql)?(?:\+psycopg)?://"
    # The password ends at the last @ before the options, so it seldom needs escapes.
    r"(?:(?P<user>[^:/?]*)(?::(?P<password>(?:(?!\?\w+=).)*))?@)?(?P<rest>.*)"
)
_POSTGRES_DEFAULTS = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "prepare_threshold": None,  # behind a pooler, the next transaction has another session
}


def connection_of(database: str | Path) -> tuple[sa.URL, dict[str, Any]]:
    """The URL for SQLAlchemy, and the driver's arguments."""
    if isinstance(database, Path) or database.startswith("sqlite:///"):
        file = database if isinstance(database, Path) else sa.make_url(database).database
        return sa.URL.create("sqlite", database=str(file)), {"timeout": 60}
    match = _POSTGRES.fullmatch(database)
    if not match or re.search("@.*/", match["password"] or ""):  # either @ may start the host
        raise _unreadable()
    import psycopg

    try:  # by libpq's own rules, which allow several hosts. With no @ here it would seek one
        given = psycopg.conninfo.conninfo_to_dict(f"postgresql://@{match['rest']}")
    except psycopg.Error:
        raise _unreadable() from None  # its text may quote a password
    given |= {name: unquote(match[name]) for name in ("user", "password") if match[name]}
    return sa.URL.create("postgresql+psycopg"), _POSTGRES_DEFAULTS | given


def _unreadable() -> Invalid:
    form = "postgresql://user:password@host:5432/name?option=value, with libpq's options"
    form += ", and %40 for an @ within a part"
    return Invalid("invalid_setting", f"FITSERVE_DATABASE_URL can't be read. Write it as {form}.")
