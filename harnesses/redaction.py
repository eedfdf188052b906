"""Recognises passwords and tokens, by an option's name or within text. Runs on Python 3.7."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

HIDDEN = "<hidden>"
_PASSWORD = r"pass(?:word|wd|phrase)|pwd|(?:db|user|admin|login|proxy)[_-]?pass"
#: How a secret's name ends. It matches `api_key` and `MY_KEY`, but not `max_tokens` or `has_key`.
_NAME = (
    rf"(?:{_PASSWORD}|token|secrets?|credentials?|auth(?:orization)?|cookie|env[_-]vars?"
    r"|(?:api|access|secret|private|licen[sc]e|auth)[_-]?keys?|(?-i:_KEY|_PASS))"
)
#: It skips the placeholders that our own messages put in a value's place.
_VALUE = r"""(?!<|\.\.\.|VALUE\b|is )(?:\{[^}]*\}?|"[^"]*"|'[^']*'|(?:bearer |basic )?[^\s'"&]+)"""
_SECRET_NAME = re.compile(rf"{_NAME}(?:_(?:value|string|str))?$", re.IGNORECASE)
#: In each, the first group leads up to the secret.
_SECRET_TEXTS = [
    re.compile(rf"""({_NAME}(?:["']?\s*=|["']:|(?<=authorization):)\s*){_VALUE}""", re.IGNORECASE),
    re.compile(rf"""((?<![\w-])--?[\w-]{{0,40}}{_NAME}(?:\s+|["'], *))(?!-){_VALUE}""", re.I),
    re.compile(r"(env[_-]vars\W{0,3}?)\{[^}]*\}?"),
    re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]+(?=@)"),
    re.compile(r"(://)[\w-]{8,}(?=@)"),
    re.compile(r"([?&](?:key|sig|signature)=)[^\s'\"&]+"),
    re.compile(r"\b(Bearer |sk-|gh[opsu]_|github_pat_|hf_|xox[abp]-)[\w.-]{16,}"),
]
#: An argument that is not a token: a short word, a flag's name, or a script.
_PLAIN_ARGUMENT = re.compile(r".{0,5}|--[a-z-]+(=.{0,5})?|[^\s=@?]+\.(py|[cm]?js|jar|sh|rb|lua)")


def is_secret(name: object, value: object) -> bool:
    """Whether an option's value must stay out of files and logs.

    Games have tokens and secrets too, so a switch, a number or one letter does not count.
    """
    if not isinstance(name, str) or not _SECRET_NAME.search(name):
        return False
    if isinstance(value, (int, float)):
        return bool(re.search(_PASSWORD, name, re.IGNORECASE)) and not isinstance(value, bool)
    return value is not None and not (isinstance(value, str) and len(value) <= 1)


def redact_text(text: str) -> str:
    """Hides what follows `TOKEN=`, `--password`, `user:` in a URL and the like."""
    for pattern in _SECRET_TEXTS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def redact_option(name: object, value: object) -> str | None:
    """What to show in place of an option that holds a secret. None if it holds none."""
    if is_secret(name, value):
        return ", ".join(map(str, value)) if isinstance(value, Mapping) else "hidden"
    items = value if isinstance(value, (list, tuple)) else [value] if type(value) is str else []
    words = [str(each) for each in items if isinstance(each, (str, os.PathLike))]
    if not words:
        return None
    shown = words
    if str(name).rpartition(".")[2] == "command":
        # A program may take a token with no flag before it, so any long argument may be one.
        words[:1] = re.findall(r""""[^"]*"|'[^']*'|\S+""", words[0])
        shown = words[:1] + [
            word if before == "-m" or _PLAIN_ARGUMENT.fullmatch(word) else "..."
            for before, word in zip(words, words[1:])
        ]
    redacted = redact_text(" ".join(shown))
    return None if redacted == " ".join(words) else redacted


def secrets_in(text: str) -> list[str]:
    """What `redact_text` would hide, so that it can be hidden where it turns up alone."""
    found = (match for pattern in _SECRET_TEXTS for match in pattern.finditer(text))
    return [text[match.end(1) : match.end()].strip("\"'") for match in found]
