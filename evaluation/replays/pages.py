"""The page that shows a replay."""

from __future__ import annotations

from pathlib import Path

from evaluation.pages import page
from evaluation.replays.schema import Header, fit_name

FOLDER = Path(__file__).with_name("page")
SCRIPTS = ("game", "painter", "panel", "story", "player")
#: For any page that shows a game: `#viewer`, and the classes `Game` and `Player`.
VIEWER = [FOLDER / "viewer.html", FOLDER / "viewer.css", *(FOLDER / f"{n}.js" for n in SCRIPTS)]
#: In a notebook.
INLINE_HEIGHT = 760


def replay_page(header: Header, gzipped: bytes) -> str:
    title = fit_name(f"{header.env}: {' v '.join(dict.fromkeys(header.players))}")
    return page(title, [*VIEWER, FOLDER / "start.js"], gzipped=gzipped)
