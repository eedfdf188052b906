"""What goes wrong with a game."""

import json

MAX_QUOTE_LENGTH = 160


class HarnessError(ValueError):
    """The first line names the cause and the way out. The end of the game's log may follow."""


class Refused(HarnessError):
    """The game answered `"ok": false`. It is still running."""

    #: The message without the command and the log.
    cause = ""


class Violation(Exception):
    """A sentence about a broken rule, to which the client adds the command and its log."""


def quote(value: object) -> str:
    """A short piece of JSON, or of a raw line, on one line."""
    if isinstance(value, bytes | bytearray):
        text = repr(value[: MAX_QUOTE_LENGTH + 1].decode(errors="replace"))
    else:
        text = json.dumps(value, ensure_ascii=False, default=repr)
    text = text if len(text) <= MAX_QUOTE_LENGTH else text[:MAX_QUOTE_LENGTH] + "..."
    return text.encode(errors="replace").decode()
