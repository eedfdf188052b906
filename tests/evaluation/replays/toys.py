"""Envs that draw themselves, and ways to edit a replay by hand."""

import json
from pathlib import Path

import numpy as np

from evaluation.replays.replay import parse_replay
from tests.envs.toys import Nim

FIXTURE = Path(__file__).with_name("version_1.replay")
HOSTILE = "</script><b>"


class DrawnNim(Nim):
    """Its frame's red is 30 for each stick that is left."""

    metadata = {"name": "nim", "render_modes": ["ansi", "rgb_array"]}  # noqa: RUF012

    def __init__(self, sticks=7, render_mode=None):
        super().__init__(sticks)
        self.render_mode, self.closed = render_mode, False

    def render(self):
        if self.render_mode == "ansi":
            return f"{HOSTILE} {'|' * self.sticks}"
        return np.full((40, 60, 3), (30 * self.sticks, 0, 200), np.uint8)

    def close(self):
        self.closed = True


def take_one(observation, mask):
    return 1


def records_of(replay):
    return [json.loads(line) for line in replay.lines]


def as_file(records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def edited(replay, line, **changes):
    records = records_of(replay)
    records[line] |= changes
    return parse_replay(as_file(records))
