"""TOML, whichever editor saved it."""

from __future__ import annotations

import json
import re
import tomllib
from typing import Any

from envs.errors import SparringError

# Text pasted from a web page brings no-break spaces. Those in strings and comments stay.
ODD_SPACE = re.compile(
    r"""("{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*)|[^\S\n\t ]"""
)


def parse_toml(data: bytes, source: object) -> dict[str, Any]:
    try:
        text = data.decode(json.detect_encoding(data))
        text = ODD_SPACE.sub(lambda found: found[1] or " ", re.sub(r"\r\n?", "\n", text))
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise SparringError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise SparringError(f"{source} is not valid TOML: {error}. Correct that line.") from None
