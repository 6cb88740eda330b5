"""Who may call."""

import hashlib
import hmac
import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import Scope

from app.errors import Forbidden, Unauthorized

_OPEN_PATHS = frozenset(
    ("/health", "/ready", "/docs", "/openapi.json", "/", "/v2/health/live", "/v2/health/ready")
)
_PREDICTION = re.compile(r"/predict(/file)?|/models/[^/]+/(invocations|ping)|/v2(/.*)?")
_FORWARDING = (b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto")
_FORWARDING_HEADERS = frozenset((*_FORWARDING, b"x-real-ip", b"via"))


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@lru_cache(maxsize=64)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit(b"//" + host_header).hostname.decode())  # type: ignore[union-attr]
    except (ValueError, AttributeError):
        return False


def check_local(scope: Scope, headers: dict[bytes, bytes]) -> None:
    """Without keys, admit only this machine's own programs and this server's own pages."""
    host, origin = headers.get(b"host", b""), headers.get(b"origin")
    if not (scope.get("client") and is_loopback(scope["client"][0])):
        cause = "comes from another machine"
    elif not _names_loopback(host):
        cause = "has a Host that isn't loopback"
    elif origin is not None and origin.partition(b"://")[2] != host:
        cause = "comes from another site's page"
    elif not _FORWARDING_HEADERS.isdisjoint(headers):
        cause = "came through a proxy"
    else:
        return
    detail = f"This server runs without keys, for local use only, and the request {cause}."
    raise Forbidden("local_only", f"{detail} Start it without --no-auth and send a key.")


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith("/static/")


def is_prediction(path: str) -> bool:
    return bool(_PREDICTION.fullmatch(path))


class Keys:
    def __init__(self, full: list[str], predict_only: list[str]) -> None:
        # Digests have one length, so the comparison's time says nothing of a key's.
        self._digests = [
            (hashlib.blake2s(key.encode()).digest(), key in full) for key in full + predict_only
        ]

    def check(self, headers: dict[bytes, bytes], path: str) -> None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        digest = hashlib.blake2s(key.strip()).digest()
        matches = [is_full for each, is_full in self._digests if hmac.compare_digest(digest, each)]
        if not matches or scheme.lower() != b"bearer":
            raise Unauthorized(
                "wrong_key" if key else "missing_key",
                "Send a valid key as 'Authorization: Bearer KEY'. On the server, `fitserve key` "
                "prints it.",
            )
        if not (matches[0] or is_prediction(path)):
            raise Forbidden("predict_only_key", "This key can only predict. Send a full key.")
