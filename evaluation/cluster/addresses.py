"""What may follow `--cluster`."""

from __future__ import annotations

import re

from envs.errors import SparringError

#: A cluster of this machine alone, and the one of which this machine is a node.
LOCAL, AUTO = "local", "auto"
DEFAULT_PORT, MAX_PORT = 6379, 65_535
ADDRESS = re.compile(r"(?P<host>\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9_.-]+)(?::(?P<port>[0-9]{1,5}))?")


def check_address(address: object, name: str = "cluster") -> str:
    """`local`, `auto` or HOST:PORT, with Ray's usual port where none is given."""
    if address in (LOCAL, AUTO):
        return str(address)
    if isinstance(address, str) and "://" in address:
        raise SparringError(
            f"{name} is {address!r}, an address for Ray's client or dashboard. Run the command on "
            f"one of the cluster's machines, with its head's HOST:{DEFAULT_PORT}."
        )
    match = ADDRESS.fullmatch(address) if isinstance(address, str) else None
    if not match or not 0 < (port := int(match["port"] or DEFAULT_PORT)) <= MAX_PORT:
        raise SparringError(
            f"{name} is {address!r}. Give the head's HOST:PORT, such as 10.0.0.1:{DEFAULT_PORT}, "
            f"or {AUTO}, or {LOCAL}."
        )
    return f"{match['host']}:{port}"
