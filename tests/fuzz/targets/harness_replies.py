"""A harness's replies, from its declaration to its records, as the env and the client take them."""

import sys
from random import Random
from types import SimpleNamespace
from unittest import mock

import numpy as np

from envs.errors import SparringError
from envs.harness.batch import HarnessBatch
from harnesses import Client, child, connection
from tests.fuzz.cases import Case, json_file, raw_file
from tests.harnesses.servers import NimEncoder, nim, nim_batch

STEPS = 8
#: Each game, and whether it sends views of its own design.
GAMES = [
    (nim(), False),
    (nim(style="own"), True),
    (nim(style="godot"), False),
    (nim(style="prompt", fault="refuse", at="view"), False),
    (nim_batch(), False),
    ({}, False),
]


class Scripted(child.Child):
    """A game with no process, which prints a case's lines and then exits."""

    ended, has_unsent, stderr = False, False, child.Tail()

    def __init__(self, case, launch):
        self._launch = launch
        self._lines, self._sealed, self._asked = iter(case.files), case.sealed, 0
        self.process = SimpleNamespace(poll=lambda: None, wait=lambda _: 0, returncode=0)
        self.stdin = SimpleNamespace(close=lambda: None)
        self.stdout = SimpleNamespace(read=self._next, fileno=lambda: 0)
        self.unread, self._searched = bytearray(), 0

    def send(self, data=b""):
        self._asked += bool(data)

    def _next(self, size):
        if (line := next(self._lines, None)) is None:
            return b""
        if self._sealed and isinstance(line.content, dict) and line.content.get("id"):
            line.content["id"] = self._asked
        return line.to_bytes() + b"\n"

    def log(self):
        return []

    def end(self):
        self.ended = True


def play_env(game, own_views):
    encoder = NimEncoder if own_views else None
    with HarnessBatch(1, **game, encoder=encoder, lockstep=True, max_crashes=2) as batch:
        out = batch.buffers
        batch.reset(seeds=np.array([1]))
        for step in range(STEPS):
            batch.step(batch.agent_actions(batch.agents[-(step % 2)]))
            for name, box in batch.spec.fields.items():
                assert all(box.contains(seen) for seen in out.observations[name][0, :2]), name
            assert np.isfinite(out.rewards).all() and np.isfinite(out.stats).all()
            if step == 1:
                batch.render(0).encode()
            batch.reset(out.ended)
        return not batch.crashes


def play_client(game, own_views):
    with Client(**game) as client:
        view = client.reset()
        for step in range(STEPS):
            for agent in client.game.agents[-1:] if step % 2 and not view.over else ():
                client.suggest(agent)
            view = client.reset() if view.over else client.act(view.legal.sample(Random(step)))
    return True


PLAYERS = {"env": play_env, "client": play_client}


def samples():
    take_line, take_bytes = child.Child.take_line, child.Child.take_bytes

    def recording(self):
        if (line := take_line(self)) is not None:
            is_json = line.startswith(b"{") and line.endswith(b"}")
            files.append(json_file(line) if is_json else raw_file(line))
        return line

    def recording_bytes(self, count):
        if (records := take_bytes(self, count)) is not None:
            files.append(raw_file(records))
        return records

    for game, own_views in GAMES:
        for name, play in PLAYERS.items():
            files = []
            with mock.patch.multiple(child.Child, take_line=recording, take_bytes=recording_bytes):
                play(game, own_views)
            yield Case({"player": name, "own_views": own_views}, files)


def check(case):
    with (
        mock.patch.object(connection, "Child", lambda launch: Scripted(case, launch)),
        mock.patch.object(connection, "readable", lambda descriptors, _: list(descriptors)),
    ):
        try:
            return PLAYERS[case.setup["player"]](
                {"command": [sys.executable]}, case.setup["own_views"]
            )
        except SparringError:
            return False
        except Exception as error:
            # The test's encoder trusts its game, and an encoder's own exception is passed on.
            if "The encoder was given" not in str(getattr(error, "__notes__", "")):
                raise
            return False
