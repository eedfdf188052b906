"""Serves the live page, and the lines of the game that it shows, to this machine alone."""

from __future__ import annotations

import json
import math
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from evaluation.pages import page
from evaluation.replays.pages import VIEWER

PAGE = Path(__file__).with_name("page")
FILES = [PAGE / "head.html", *VIEWER, PAGE / "live.js"]
LOOPBACK = "127.0.0.1"
#: The Host headers that are answered, with any port, since a tunnel may change it. Refusing others
#: stops DNS rebinding, by which a web site could read the page from the user's browser.
HOSTS = (LOOPBACK, "localhost", "[::1]")
#: A viewer that has not asked for this long has left.
VIEWER_SECONDS = 3
IDLE_CONNECTION_SECONDS = 30


class Server(ThreadingTCPServer):
    """Listens on a free port from the moment that it is made."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), Handler)
        self.address = f"http://{LOOPBACK}:{self.server_address[1]}/"
        self.page = page("Sparring, live", FILES, is_live=True).encode()
        self.status = "Starting."
        #: The game's number, and its replay's lines, which only ever grow.
        self.game: tuple[int, list[bytes]] = (0, [])
        self.asked_at = -math.inf
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def has_viewer(self) -> bool:
        return time.monotonic() - self.asked_at < VIEWER_SECONDS

    def show(self, lines: list[bytes]) -> None:
        self.game = self.game[0] + 1, lines

    def news(self, known_game: int, known_lines: int) -> bytes:
        number, lines = self.game
        fresh = b"\n".join(lines[max(known_lines, 0) if known_game == number else 0 :])
        return json.dumps({"status": self.status, "game": number, "lines": fresh.decode()}).encode()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A viewer may leave in the middle of a reply."""


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = IDLE_CONNECTION_SECONDS
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        host = self.headers.get("Host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdecimal() else host) not in HOSTS:
            return self.send_error(HTTPStatus.FORBIDDEN, explain=f"Open {self.server.address}")
        try:
            url = urlsplit(self.path)
            query = parse_qs(url.query)
            known = [int(query.get(key, ["0"])[0]) for key in ("game", "from")]
        except ValueError:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        if url.path == "/":
            return self._reply("text/html", self.server.page)
        if url.path == "/steps":
            return self._reply("application/json", self.server.news(*known))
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
        """Requests are not logged, since the terminal shows the training."""
