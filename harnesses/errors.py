"""The errors that bad input gets, from every package.

They are defined in the lowest layer so that all can raise them. Code above `harnesses` imports
them from `envs.errors`. This file needs only the standard library of Python 3.7.
"""

from __future__ import annotations

import difflib
import json
import re
import textwrap
from collections.abc import Iterable
from numbers import Integral

MAX_NAMES_LISTED = 8
MAX_ERROR_LENGTH, MAX_QUOTE_LENGTH = 300, 160
#: Of a misspelt name. Comparing takes quadratic time.
MAX_COMPARED_LENGTH = 100
#: difflib's ratio for one wrong letter in a long name, and for two swapped in a name of three.
NEARLY_EQUAL, SIMILAR = 0.85, 0.66
MIN_SUBSTRING_LENGTH = 3


class SparringError(ValueError):
    """Bad input. The message is one line that names the thing, the cause and the fix."""


class HarnessError(SparringError):
    """A fault of a JSON-Lines game. The end of the game's log may follow the first line."""


class Refused(HarnessError):
    """The game answered `"ok": false`. It is still running."""

    #: The message without the command and the log.
    cause = ""


class Violation(Exception):
    """A sentence about a broken rule, to which the client adds the command and its log."""


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name[:MAX_COMPARED_LENGTH].casefold())


def nearest(name: object, known: Iterable[str]) -> str | None:
    """The known name that was most likely meant, or None if none is like it.

    Case and punctuation do not count. A near-exact match comes first, then a name that holds the
    typed words, then one that holds the typed letters, and last one that is merely similar.
    """
    words = _words(str(name))
    typed = "".join(words)
    best, best_rank = None, (0, 0.0)
    for candidate in known if typed else ():
        if candidate.casefold().startswith(f"{typed}/"):
            return candidate  # A game's name stands for its first id.
        its_words = _words(candidate)
        letters = "".join(its_words)
        ratio = difflib.SequenceMatcher(None, letters, typed).ratio()
        if ratio >= NEARLY_EQUAL:
            tier = 4
        elif set(words) <= set(its_words):
            tier = 3
        elif len(typed) >= MIN_SUBSTRING_LENGTH and typed in letters:
            tier = 2
        elif ratio >= SIMILAR or difflib.get_close_matches(typed, its_words, 1, NEARLY_EQUAL):
            tier = 1
        else:
            continue
        if (tier, ratio) > best_rank:
            best, best_rank = candidate, (tier, ratio)
    return best


def unknown(kind: str, name: object, known: Iterable[str]) -> SparringError:
    """The error for a name that is not among `known`, with the nearest match if there is one."""
    choices = list(dict.fromkeys(known))
    message, match = f"Unknown {kind} {name!r}.", nearest(name, choices)
    if match is not None:
        message += f" Did you mean {match!r}?"
    if len(choices) > MAX_NAMES_LISTED:
        if match is None:
            examples = ", ".join(choices[:MAX_NAMES_LISTED])
            message += f" The {len(choices)} choices include {examples}."
    elif len(choices) > 1:
        message += f" The choices are {', '.join(choices)}."
    elif choices and match is None:
        message += f" The only choice is {choices[0]}."
    return SparringError(message)


def whole_number(name: str, value: object, lowest: int, highest: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if lowest <= number and (highest is None or number <= highest):
            return number
    allowed = f"of {lowest} or more" if highest is None else f"from {lowest} to {highest}"
    raise SparringError(f"{name} is {value!r}. Use a whole number {allowed}.")


def printable(text: str) -> str:
    """With its control codes spelt out, so that untrusted text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def one_line(error: BaseException) -> str:
    """Another library's error, fit to quote in one of ours."""
    return textwrap.shorten(f"{type(error).__name__}: {error}", MAX_ERROR_LENGTH).rstrip(".:")


def quote(value: object) -> str:
    """A short piece of JSON, or of a raw line, on one line."""
    if isinstance(value, (bytes, bytearray)):
        text = repr(value[: MAX_QUOTE_LENGTH + 1].decode(errors="replace"))
    else:
        text = json.dumps(value, ensure_ascii=False, default=repr)
    text = text if len(text) <= MAX_QUOTE_LENGTH else text[:MAX_QUOTE_LENGTH] + "..."
    return text.encode(errors="replace").decode()
