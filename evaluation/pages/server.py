"""Serves one live page, and its news as JSON, to this machine alone."""

from __future__ import annotations

import contextlib
import math
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from msgspec import json

from envs.errors import SparringError

LOOPBACK = "127.0.0.1"
#: The Host headers that are answered, with any port, since a tunnel may change it. Refusing others
#: stops DNS rebinding, by which a web site could read the page from the user's browser.
HOSTS = (LOOPBACK, "localhost", "[::1]")
#: A viewer that has not asked for this long has left.
VIEWER_SECONDS = 3
IDLE_CONNECTION_SECONDS = 30
#: How long closing may wait for the listening thread.
POLL_SECONDS = 0.2
#: From a request's query to what to send as JSON. A ValueError refuses the request.
Route = Callable[[Mapping[str, str]], Any]


class Server(ThreadingTCPServer):
    """Listens from the moment that it is made until it is closed. Routes run on its threads.

    Args:
        routes: By path, such as `/news`.
        port: 0 takes a free one.
    """

    daemon_threads = True
    #: A restart may then take its port again at once. On Windows it would share a port in use.
    allow_reuse_address = os.name != "nt"

    def __init__(self, page: str, routes: Mapping[str, Route], port: int = 0) -> None:
        self.page, self.routes, self.asked_at = page.encode(), routes, -math.inf
        self._connections: set[Any] = set()
        self._thread = threading.Thread(target=self.serve_forever, args=[POLL_SECONDS], daemon=True)
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise SparringError(
                f"Cannot serve the page on port {port}: {error.strerror}. Use another port."
            ) from None
        self.port = self.server_address[1]
        self.address = f"http://{LOOPBACK}:{self.port}/"
        self._thread.start()

    @property
    def has_viewer(self) -> bool:
        return time.monotonic() - self.asked_at < VIEWER_SECONDS

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def server_close(self) -> None:
        """It also ends the connections that browsers keep open."""
        if self._thread.is_alive():
            self.shutdown()
        for connection in [*self._connections]:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = IDLE_CONNECTION_SECONDS
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # A viewer may leave in the middle of a reply.
            super().handle()

    def do_GET(self) -> None:
        host = self.headers.get("Host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdecimal() else host) not in HOSTS:
            return self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.address}")
        try:
            url = urlsplit(self.path)
            route = self.server.routes.get(url.path)
            news = route and json.encode(route(dict(parse_qsl(url.query))))
        except ValueError:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        if news:
            return self._reply("application/json", news)
        if url.path == "/":
            return self._reply("text/html", self.server.page)
        return self.send_error(HTTPStatus.NOT_FOUND)

    def _reply(self, kind: str, body: bytes) -> None:
        self.server.asked_at = time.monotonic()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged, since the terminal has its own work to show."""
