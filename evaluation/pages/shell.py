"""Puts a page together as one file, which may load nothing from anywhere else."""

from __future__ import annotations

import base64
import gzip
import hashlib
import html
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import Any

from msgspec import json

from envs.errors import printable
from envs.pictures import palette

KIT = Path(__file__).with_name("kit")
KIT_FILES = [KIT / name for name in ("kit.css", "dom.js", "table.js", "chart.js", "live.js")]
#: The style sheets' variables.
THEME = {
    "background": palette.BACKGROUND,
    "panel": palette.PANEL,
    "rule": palette.RULE,
    "muted": palette.MUTED,
    "ink": palette.INK,
    "blue": palette.BLUE,
    "green": palette.GREEN,
    "yellow": palette.YELLOW,
    "red": palette.RED,
    "colours": " ".join(palette.SEATS),
}
#: Level 9 takes several times as long, for a few percent.
COMPRESSION = 6


def page(
    title: str,
    files: Iterable[Path],
    data: Any = None,
    *,
    gzipped: bytes = b"",
    is_live: bool = False,
) -> str:
    """Only `title` and the data may hold a user's text, and neither is ever read as markup.

    Args:
        files: Our own `.html` for the body, `.css` and `.js`. The scripts run as one module, in
            order and after the kit's.
        data: For the script's `pageData()`, as JSON. A number that is not finite becomes null.
        gzipped: In place of `data`: text for the script's `pageText()`.
        is_live: Whether the page may ask the server that it came from for news.
    """
    files = [*KIT_FILES, *files]
    body, style, script = (
        "\n".join(file.read_text(encoding="utf-8") for file in files if file.suffix == suffix)
        for suffix in (".html", ".css", ".js")
    )
    variables = " ".join(f"--{name}: {value};" for name, value in THEME.items())
    style, connect = f":root {{ {variables} }}\n{style}", "self" if is_live else "none"
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        f"img-src data:; connect-src '{connect}'; base-uri 'none'; form-action 'none'"
    )
    return Template((KIT / "shell.html").read_text(encoding="utf-8")).substitute(
        policy=policy,
        title=html.escape(printable(title)),
        style=style,
        body=body,
        script=script,
        data=base64.b64encode(gzipped if data is None else compress(json.encode(data))).decode(),
    )


def compress(data: bytes) -> bytes:
    return gzip.compress(data, COMPRESSION, mtime=0)


def in_iframe(page: str, title: str, height: int) -> str:
    """For a notebook, whose own page the frame cannot reach."""
    style = f"width: 100%; height: {height}px; border: 0; border-radius: 8px"
    title, page = html.escape(title), html.escape(page)
    return (
        f'<iframe title="{title}" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
    )


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
