"""Games that speak JSON-Lines: the client, and our own servers. See docs/protocol.md.

Apart from its servers, this package needs the standard library alone.
"""

from harnesses.client import Client
from harnesses.declaration import Declaration
from harnesses.errors import HarnessError, Refused
from harnesses.view import View

__all__ = ["Client", "Declaration", "HarnessError", "Refused", "View"]
