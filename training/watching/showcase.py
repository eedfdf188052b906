"""The live page's process: it plays the run's newest policy, for as long as somebody watches."""

from __future__ import annotations

import contextlib
import os
import pickle
import random
import sys
import time
from typing import Any

from envs.adapters.worker import connect
from envs.agents.policies import ExportBot
from envs.errors import one_line
from envs.seeds import RANDOM_SEEDS
from evaluation.replays.games import Game, open_game
from evaluation.replays.players import Player, seat_players
from evaluation.replays.recording import Recording
from evaluation.replays.schema import fit_name
from training.watching.allowance import Allowance
from training.watching.messages import ADDRESS, FAULT, WANTED, Offer, Show
from training.watching.server import Server

LEARNER = "learner"
NAP_SECONDS, SECONDS_BETWEEN_GAMES = 0.3, 2.5
#: A policy plays for at least this many times what it cost to load, which bounds that share.
POLICY_AGE_IN_COSTS = 8
SECONDS_BETWEEN_POLICIES = 2


class Closed(BaseException):
    """The run has ended."""


class LiveGame:
    _offer: Offer

    def __init__(self, connection: Any, server: Server, show: Show) -> None:
        self._connection, self._server, self._show = connection, server, show
        self._allowance = Allowance(show.trainer)
        self._has_asked = self._is_loaded = False
        #: When to ask for a newer policy, by the CPU's clock and by the wall's.
        self._stale_at = 0.0, 0.0

    def run(self) -> None:
        self._take(self._connection.recv())
        self._wait(0)
        while True:
            stage, (sources, weights) = self._offer.stage, zip(*self._show.opponents, strict=True)
            with open_game(self._show.env, self._show.stages[stage], sources) as game:
                opponents = seat_players(game, sources, greedy=False)
                self._is_loaded = False
                while self._offer.stage == stage:
                    self._play(game, random.choices(opponents, weights)[0])
                    self._wait(SECONDS_BETWEEN_GAMES)

    def _play(self, game: Game, opponent: Player) -> None:
        players = [self._learner, *[opponent] * (game.batch.spec.seats - 1)]
        recording = Recording(game, players, random.randrange(RANDOM_SEEDS))
        self._server.show(recording.replay.lines)
        while not recording.is_over:
            recording.players[0] = self._learner
            recording.step()
            if not self._is_loaded:
                self._is_loaded = True
                self._allowance.start()
            self._wait(1 / recording.replay.header.pace)

    def _wait(self, seconds: float) -> None:
        """For at least so long, and until there is a viewer and CPU time to spend."""
        until = time.monotonic() + seconds
        while True:
            if self._connection.poll(max(until - time.monotonic(), 0)):
                self._take(self._connection.recv())
            elif delay := self._delay():
                until = time.monotonic() + max(delay, NAP_SECONDS)
            else:
                return self._ask_if_stale()

    def _delay(self) -> float:
        if not self._server.has_viewer:
            return NAP_SECONDS
        return self._allowance.delay() if self._is_loaded else 0

    def _ask_if_stale(self) -> None:
        cpu, wall = self._stale_at
        if not self._has_asked and time.process_time() >= cpu and time.monotonic() >= wall:
            self._connection.send((WANTED, ""))
            self._has_asked = True

    def _take(self, offer: Offer | None) -> None:
        if offer is None:
            raise Closed
        start = time.process_time()
        # It samples, as it does in training.
        self._learner = Player(LEARNER, ExportBot(offer.export, greedy=False, seed=None))
        cost = time.process_time() - start
        self._stale_at = (
            start + POLICY_AGE_IN_COSTS * cost,
            time.monotonic() + SECONDS_BETWEEN_POLICIES,
        )
        self._offer, self._has_asked = offer, False
        self._server.status = fit_name(f"{self._show.run}, at {offer.steps:,} steps")


def serve(connection: Any) -> None:
    server = Server()
    connection.send((ADDRESS, server.address))
    try:
        if (show := connection.recv()) is not None:
            LiveGame(connection, server, pickle.loads(show)).run()
    except Exception as error:
        server.status = fit_name(f"The game cannot be shown: {one_line(error)}.")
        connection.send((FAULT, one_line(error)))
        while connection.recv() is not None:
            pass


if __name__ == "__main__":
    pipe = connect()
    # What an env prints here would land among the run's own lines.
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    with contextlib.suppress(Closed):
        serve(pipe)
