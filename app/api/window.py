"""The span of time that a request asks about."""

import math
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query

from app.errors import Invalid
from app.storage.traffic import Window

_HELP = "A date or a time, such as 2024-01-31 or 2024-01-31T12:00Z. UTC unless it says otherwise."
Since = Annotated[datetime | None, Query(description=f"From when. {_HELP}")]
Until = Annotated[datetime | None, Query(description=f"Up to when. {_HELP}")]
_LAST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def window(since: datetime | None, until: datetime | None, days: float = math.inf) -> Window:
    """Without `since`, it is `days` long."""
    end = _seconds(until or datetime.now(UTC))
    start = _seconds(since) if since else max(end - days * 86400, 0)
    if since and until and start >= end:
        raise Invalid("invalid_field", "since must be earlier than until, which isn't included.")
    return Window(start, end)


def refuse_window(since: datetime | None, until: datetime | None, unless: str) -> None:
    if since or until:
        raise Invalid("ignored_field", f"since and until apply only to {unless}. Remove them.")


def _seconds(moment: datetime) -> float:
    return min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0), _LAST)
