"""Where the server is. As in the official package, the environment gives what no flag does."""

from __future__ import annotations

import os
import socket
from dataclasses import dataclass, field

from websockets.exceptions import InvalidURI
from websockets.uri import parse_uri

from envs.errors import SparringError

DEFAULT_URL = "ws://localhost:7654"
CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Address:
    """As text it leaves out the secret, and all of the URL that could hold one."""

    host: str
    port: int
    url: str = field(repr=False)
    secret: str | None = field(repr=False)

    @classmethod
    def find(cls, url: str | None, secret: str | None) -> Address:
        url = os.environ.get("SERVER_URL", DEFAULT_URL) if url is None else url
        try:
            parts = parse_uri(url)
        except (InvalidURI, ValueError):
            raise SparringError(
                f"The server's URL is not a WebSocket address. Write it like {DEFAULT_URL}."
            ) from None
        secret = os.environ.get("SERVER_SECRET") if secret is None else secret
        return cls(parts.host, parts.port, url, secret)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def knock(self) -> None:
        """Says that no server is there, without first waiting for torch to load."""
        try:
            socket.create_connection((self.host, self.port), CONNECT_SECONDS).close()
        except (OSError, UnicodeError) as error:
            raise self.unreachable(error) from None

    def unreachable(self, error: BaseException) -> SparringError:
        cause = getattr(error, "strerror", None) or type(error).__name__
        return SparringError(
            f"No Tank Royale server answers at {self} ({cause}). Start one, such as "
            "python -m evaluation.tank_server, or set --server-url."
        )
