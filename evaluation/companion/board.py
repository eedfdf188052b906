"""What the live page shows: the newest sight of the game, and advice for that one alone."""

from __future__ import annotations

import threading
import time
import traceback
import uuid
import webbrowser
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from envs.errors import SparringError, one_line
from evaluation.advisor.advice import Advice
from evaluation.advisor.advisor import Advisor
from evaluation.advisor.pages import advice_data, live_page, position_data
from evaluation.companion.sights import STARTING, Sight
from evaluation.pages.server import Server
from harnesses.slay.connection import tell

#: The budget of a first look, which is shown while the advisor thinks on.
FIRST_LOOK = 0.1
#: The longest that a request waits for news. The progress bar moves this often.
WAIT_SECONDS = 0.3
#: The time that a page left open from the last game gets to connect, before another is opened.
RECONNECT_SECONDS = 1.5


class Outdated(Exception):
    """The game has moved on from the position that is being thought about."""


class Board:
    """One thread shows it sights, its own thinks about the newest, and the server's ask for news.

    Args:
        advise: As `Advisor.advise`.
    """

    def __init__(self, advise: Callable[..., Advice], budget: float) -> None:
        self._advise = advise
        self._budgets = [FIRST_LOOK, budget] if budget > 2 * FIRST_LOOK else [budget]
        self._changed = threading.Condition()
        self._sight: Sight | None = None
        self._unanswered: Sight | None = None
        self._run: object = None
        #: This run's chance of winning, by floor.
        self._chances: dict[int, float] = {}
        self._news: dict[str, Any] = {}
        self._progress = 0.0
        self.show(STARTING)
        self._thread = threading.Thread(target=self._think, daemon=True)
        self._thread.start()

    def show(self, sight: Sight) -> None:
        """The advice so far is withdrawn in the same step."""
        position = sight.position
        with self._changed:
            if sight == self._sight:
                return
            self._sight, self._progress = sight, 0.0
            self._unanswered = sight if position else None
            if sight.run not in (None, self._run):
                self._run, self._chances = sight.run, {}
            if position:
                earlier = filter(lambda each: each[0] <= position.floor, self._chances.items())
                self._chances = dict(earlier)
            self._news = {"text": sight.text, "position": position and position_data(position)}
            self._publish(state="thinking" if position else sight.state, advice=None)

    def news(self, query: Mapping[str, str]) -> dict[str, Any]:
        """The server's route. It waits a moment if the page has the latest `edition` already."""
        with self._changed:
            known = query.get("edition")
            self._changed.wait_for(lambda: self._news["edition"] != known, WAIT_SECONDS)
            return self._news | {"progress": self._progress}

    def close(self) -> None:
        with self._changed:
            self._sight = None
            self._changed.notify_all()
        self._thread.join()

    def _publish(self, **changes: Any) -> None:
        chances = sorted(self._chances.items())
        self._news |= {**changes, "chances": chances, "edition": uuid.uuid4().hex}
        self._changed.notify_all()

    def _think(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unanswered or not self._sight)
                sight, self._unanswered = self._unanswered, None
                if not (sight and self._sight):
                    return
            try:
                self._answer(sight)
            except Outdated:
                pass
            except Exception as error:  # The next position may be fine.
                self._refuse(sight, error)

    def _answer(self, sight: Sight) -> None:
        for budget in self._budgets:
            is_last = budget == self._budgets[-1]
            progress = partial(self._go_on, sight, is_last)
            advice = self._advise(sight.position, budget=budget, progress=progress)
            data = advice_data(advice)
            with self._changed:
                self._go_on(sight, False, 0)
                if advice.kind != "fight":
                    self._chances[advice.position.floor] = advice.best.win_chance
                self._publish(state="advice" if is_last else "thinking", advice=data)

    def _go_on(self, sight: Sight, is_shown: bool, share: float) -> None:
        if sight is not self._sight:
            raise Outdated
        self._progress = share * is_shown

    def _refuse(self, sight: Sight, error: Exception) -> None:
        cause = str(error)
        if not isinstance(error, SparringError):
            traceback.print_exc()
            cause = f"The advisor failed here ({one_line(error)})."
        with self._changed:
            if sight is self._sight:
                self._publish(state="unreadable", text=cause, advice=None)


def open_server(board: Board, port: int) -> Server:
    """The game shows no error of ours, so a port that is taken must not end the page."""
    page, routes = live_page(), {"/news": board.news}
    try:
        return Server(page, routes, port)
    except SparringError:
        tell(f"warning: port {port} is taken, so the page has another.")
        return Server(page, routes)


def _open_browser(server: Server) -> None:
    time.sleep(RECONNECT_SECONDS)
    if not server.has_viewer:
        webbrowser.open(server.address)


def serve(sights: Iterable[Sight], budget: float, port: int, opens_browser: bool) -> None:
    """Until the sights end."""
    with closing(Board(Advisor().advise, budget)) as board, open_server(board, port) as server:
        tell(f"The advice is at {server.address}")
        if opens_browser:
            threading.Thread(target=_open_browser, args=[server], daemon=True).start()
        for sight in sights:
            board.show(sight)
