"""Callers that stall or leave, on plain sockets."""

import http.client
import socket

import httpx

from tests.support.server import KEY


def as_sent(server, method, path, **arguments):
    """A request's bytes."""
    headers = {"Authorization": f"Bearer {KEY}"}
    request = httpx.Request(method, server.url + path, headers=headers, **arguments)
    lines = b"".join(b"%s: %s\r\n" % header for header in request.headers.raw)
    return f"{method} {path} HTTP/1.1\r\n".encode() + lines + b"\r\n" + request.read()


def call(server, sent):
    caller = socket.create_connection(("127.0.0.1", server.port), timeout=100)
    caller.sendall(sent)
    return caller


def reply_to(caller):
    with caller, http.client.HTTPResponse(caller) as reply:
        reply.begin()
        return httpx.Response(reply.status, headers=reply.getheaders(), content=reply.read())
