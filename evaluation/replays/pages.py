"""The page that shows a replay: one file, which may load nothing from anywhere else."""

from __future__ import annotations

import base64
import hashlib
import html
from importlib.resources import files
from string import Template

from envs.pictures import palette
from evaluation.replays.schema import Header, fit_name

SCRIPTS = ("game.js", "painter.js", "chart.js", "seats.js", "player.js", "start.js")
THEME = {
    "background": palette.BACKGROUND,
    "panel": palette.PANEL,
    "rule": palette.RULE,
    "muted": palette.MUTED,
    "ink": palette.INK,
    "blue": palette.BLUE,
    "red": palette.RED,
    "seats": " ".join(palette.SEATS),
}
INLINE_HEIGHT = 640


def replay_page(header: Header, gzipped: bytes) -> str:
    """The replay goes in as base 64, so none of its text is ever read as markup."""
    title = fit_name(f"{header.env}: {' v '.join(dict.fromkeys(header.players))}")
    return _page(title, base64.b64encode(gzipped).decode(), connect="'none'")


def live_page() -> str:
    """It asks the server that it came from for its steps."""
    return _page("Sparring, live", "", connect="'self'")


def in_iframe(page: str) -> str:
    """For a notebook, whose own page the frame cannot reach."""
    style = f"width: 100%; height: {INLINE_HEIGHT}px; border: 0; border-radius: 8px"
    page = html.escape(page)
    return (
        f'<iframe title="Replay" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
    )


def _page(title: str, replay: str, connect: str) -> str:
    colours = " ".join(f"--{name}: {value};" for name, value in THEME.items())
    style = f":root {{ {colours} }}\n{_source('page.css')}"
    script = "\n".join(map(_source, SCRIPTS))
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        f"img-src data:; connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
    return Template(_source("page.html")).substitute(
        policy=policy, title=html.escape(title), style=style, script=script, replay=replay
    )


def _source(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
