"""TOML, whichever editor saved it."""

from __future__ import annotations

import json
import re
import tomllib
from typing import Any

from envs.errors import SparringError, printable

# Text pasted from a web page brings no-break spaces. Those in strings and comments stay.
ODD_SPACE = re.compile(
    r"""("{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*)|[^\S\n\t ]"""
)
#: What a faulty line may show, and the way out. The first that fits counts.
FIXES = (
    (r"[\u2018-\u201f]", "Type straight quotes (\"), with your editor's smart quotes turned off"),
    (r"^[\w\s]+:", "Put = between a key and its value"),
    (
        r"[=\[,]\s*(?!true\b|false\b)[a-zA-Z][^=\[\]{},]*($|[\]},])|=\s*\d+\s*[/x]\s*\d",
        "Put quotes round anything but a plain number, true or false",
    ),
)
MAX_LINE_SHOWN = 200


def parse_toml(data: bytes, source: object) -> dict[str, Any]:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise SparringError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    text = ODD_SPACE.sub(lambda found: found[1] or " ", re.sub(r"\r\n?", "\n", text))
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SparringError(f"{source} is not valid TOML: {error}. {_fix(error, text)}") from None


def _fix(error: Exception, text: str) -> str:
    if not (number := re.search(r"at line (\d+)[^(]*$", str(error))):
        return "Check that each key has a value, and that each bracket and quote is closed."
    line = text.split("\n")[int(number[1]) - 1].strip()[:MAX_LINE_SHOWN]
    bare = re.sub(r"""(["']).*?\1|#.*""", '""', line)
    fix = next((fix for fault, fix in FIXES if re.search(fault, bare)), "Correct that line")
    return f"{fix}: {printable(line)}"
