"""Recognises passwords and tokens, by an option's name or within text. Runs on Python 3.7."""

from __future__ import annotations

import re

HIDDEN = "<hidden>"
#: How a secret's name ends, so that `api_key` is one and `max_tokens` or `has_key` is not.
_NAME = (
    r"(?:token|secrets?|pass(?:word|wd|phrase)|credentials?|authorization|env[_-]vars?"
    r"|(?:api|access|secret|private|licen[sc]e|auth)[_-]?key)"
)
#: Not what our own messages put in a value's place.
_VALUE = r"""(?!<|\.\.\.|VALUE\b|is )(?:\{[^}]*\}?|"[^"]*"|'[^']*'|(?:bearer |basic )?[^\s'"&]+)"""
_SECRET_NAME = re.compile(rf"{_NAME}$", re.IGNORECASE)
#: In each, the first group leads up to the secret.
_SECRET_TEXTS = [
    re.compile(rf"""({_NAME}(?:["']?\s*=|["']:|(?<=authorization):)\s*){_VALUE}""", re.IGNORECASE),
    re.compile(rf"""((?<![\w-])--?[\w-]{{0,40}}{_NAME}(?:\s+|["'], *))(?!-){_VALUE}""", re.I),
    re.compile(r"(env[_-]vars\W{0,3}?)\{[^}]*\}?"),
    re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]+(?=@)"),
    re.compile(r"\b(Bearer |sk-|gh[opsu]_|github_pat_|hf_|xox[abp]-)[\w.-]{16,}"),
]


def is_secret(name: object, value: object) -> bool:
    """Whether an option's value must stay out of files and logs.

    Games have tokens and secrets too, so a switch, a number or one letter is none.
    """
    if not isinstance(name, str) or not _SECRET_NAME.search(name):
        return False
    if isinstance(value, (int, float)):
        return "pass" in name.lower() and not isinstance(value, bool)
    return value is not None and not (isinstance(value, str) and len(value) <= 1)


def redact_text(text: str) -> str:
    """Hides what follows `TOKEN=`, `--password`, `user:` in a URL and the like."""
    for pattern in _SECRET_TEXTS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def secrets_in(text: str) -> list[str]:
    """What `redact_text` would hide, so that it can be hidden where it turns up alone."""
    found = (match for pattern in _SECRET_TEXTS for match in pattern.finditer(text))
    return [text[match.end(1) : match.end()].strip("\"'") for match in found]
