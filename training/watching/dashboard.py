"""Serves the live page, and the news that it asks for, to this machine alone."""

from __future__ import annotations

import contextlib
import math
import threading
import time
import uuid
import zlib
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from envs.errors import SparringError, printable
from evaluation.pages import page
from evaluation.pages.server import VIEWER_SECONDS, Server
from evaluation.replays.pages import VIEWER
from evaluation.replays.replay import Replay
from training.watching.messages import Ending, Subject
from training.watching.readings import Reading, overall

PAGE = Path(__file__).with_name("page")
FILES = [PAGE / "run.html", *VIEWER, *(PAGE / name for name in ("live.css", "run.js", "live.js"))]
#: Below the ports that systems hand out by themselves.
PORTS = range(20_000, 30_000)
KEPT_GAMES = 5
#: A page that has not asked for this long has been closed.
PAGE_SECONDS = 10
#: Working out the curves may take this share of the time, and is repeated no sooner than this.
CURVES_SHARE, CURVES_SECONDS = 0.001, 2.0


@dataclass
class LiveGame:
    #: Its lines only ever grow.
    replay: Replay
    #: It shows one position in so many.
    stride: int = 1
    number: int = 0


@dataclass
class _Curves:
    version: int = 0
    #: The `time.monotonic()` before which they stand, and by run the steps that they are of.
    stale_at: float = -math.inf
    steps: list[int] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)


class Dashboard(contextlib.AbstractContextManager["Dashboard"]):
    """Listens from the moment that it is made. It reads the runs only when a page asks."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._launch = subject, uuid.uuid4().hex
        self._readings = [Reading(path, subject.goal) for path in subject.runs]
        self._games: deque[LiveGame] = deque(maxlen=KEPT_GAMES)
        self._curves, self._changed = _Curves(), threading.Condition()
        #: By each page that has not been told the ending: when it last asked.
        self._pages: dict[str, float] = {}
        self._seen_at = -math.inf
        self._ending: Ending | None = None
        #: Why there are no games, and the trainer's CPU time that their policies have taken.
        self.fault, self.export_seconds = "", 0.0
        html = page("Sparring, live", FILES, is_live=True)
        routes = {"/news": self._news, "/goodbye": self._goodbye}
        # A folder keeps its port, so that an open page or a tunnel finds a resumed run.
        name = str(subject.folder).encode(errors="replace")
        try:
            self.server = Server(html, routes, PORTS[zlib.crc32(name) % len(PORTS)])
        except SparringError:
            self.server = Server(html, routes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.server.server_close()

    @property
    def has_viewer(self) -> bool:
        """A page in a hidden tab follows the run, but nobody sees its games."""
        return time.monotonic() - self._seen_at < VIEWER_SECONDS

    def show(self, game: LiveGame) -> None:
        with self._changed:
            game.number = self._games[-1].number + 1 if self._games else 1
            self._games.append(game)

    def end(self, ending: Ending, patience: float) -> None:
        """Returns once every open page knows, or after `patience` seconds."""
        with self._changed:
            self._ending, self._curves = ending, _Curves(self._curves.version)
            self._forget_closed_pages()
            self._changed.wait_for(lambda: not self._pages, patience)

    def _forget_closed_pages(self) -> None:
        oldest = time.monotonic() - PAGE_SECONDS
        self._pages = {name: asked for name, asked in self._pages.items() if asked > oldest}

    def _goodbye(self, query: Mapping[str, str]) -> dict[str, Any]:
        with self._changed:
            self._pages.pop(query.get("page", ""), None)
            self._changed.notify_all()
        return {}

    def _news(self, query: Mapping[str, str]) -> dict[str, Any]:
        """The query says which curves the page has, and how many lines of which game."""
        version, number, known = (int(query.get(key, 0)) for key in ("curves", "game", "lines"))
        subject = self._subject
        with self._changed:
            if name := query.get("page"):
                self._forget_closed_pages()
                self._pages[name] = time.monotonic()
            if "hidden" not in query:
                self._seen_at = time.monotonic()
            for reading in self._readings:
                reading.update()
            curves = self._fresh_curves()
            lines = next((g.replay.lines for g in self._games if g.number == number), [])
            return {
                "launch": self._launch,
                "name": printable(subject.folder.name),
                "folder": printable(str(subject.folder)),
                "about": printable(subject.about),
                "goal": {"steps": subject.goal.steps, "seconds": subject.goal.seconds},
                "resumed_at": subject.resumed_at,
                "progress": overall(self._readings),
                "ending": self._ending and self._ending._asdict(),
                "curves": curves.version,
                "runs": curves.runs if curves.version != version else None,
                "games": [*map(_listed, self._games)],
                "game": number,
                "lines": b"\n".join(lines[max(known, 0) :]).decode(),
                "fault": self.fault,
                "export_seconds": self.export_seconds,
            }

    def _fresh_curves(self) -> _Curves:
        old, steps = self._curves, [each.last["steps"] for each in self._readings]
        if steps != old.steps and time.monotonic() >= old.stale_at:
            start, runs = time.thread_time(), [*map(_drawn, self._readings)]
            rest = max((time.thread_time() - start) / CURVES_SHARE, CURVES_SECONDS)
            self._curves = _Curves(old.version + 1, time.monotonic() + rest, steps, runs)
        return self._curves


def _drawn(reading: Reading) -> dict[str, Any]:
    charts = [
        chart._asdict() | {"lines": [line._asdict() | {"seconds": None} for line in chart.lines]}
        for chart in reading.charts()
    ]
    figures = {"steps": reading.last["steps"], "share": reading.share, "best": reading.best()}
    return {"name": printable(reading.run.path.name), "charts": charts} | figures


def _listed(game: LiveGame) -> dict[str, Any]:
    ending = game.replay.ending
    result = ending and {
        "outcome": ending.outcomes[0],
        "return": ending.returns[0],
        "reason": ending.reason,
    }
    policy, *others = game.replay.header.players
    own = {"number": game.number, "policy": policy, "stride": game.stride}
    return own | {"opponents": [*dict.fromkeys(others)], "result": result}
