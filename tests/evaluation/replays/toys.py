"""Envs that draw themselves, and ways to edit a replay by hand."""

import json
from pathlib import Path

import numpy as np

from envs.pictures import Picture
from envs.pictures.palette import GREEN, RED
from envs.story import Beat, Moment, Scene, Side, Teller, Thought
from evaluation.replays.replay import parse_replay
from tests.envs.toys import Nim

FIXTURE = Path(__file__).with_name("version_1.replay")
#: `record_game(DrawnNim, take_one, take_one, seat=1)`, as `NimTeller` tells it.
TOLD = FIXTURE.with_name("version_2.replay")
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


class NimTeller(Teller):
    """Of seven moves that each take one stick. After the third there are two scenes."""

    chapter_name = "Round"
    moves = 0

    def sides(self):
        return [Side("Green", GREEN), Side("Red", RED, "left-handed")]

    def beat(self):
        taken = [(self.moves + 1) // 2, self.moves // 2]
        return Beat(
            {"Sticks": 7 - self.moves},
            [{"Taken": count} for count in taken],
            {"Taken": taken, "Pile": {"sticks": 7 - self.moves}},
            {f"Round {self.moves // 2 + 1}": {"Left": 7 - self.moves}},
            [Moment("Two are left", 1)] * (self.moves == 5),
        )

    def thought(self, agent, seat, action, usual):
        return Thought(win_chance=(0.75, 0.25)[seat], line=["take one", "take two"])

    def scenes(self):
        self.moves += 1
        for words in ("Ponder", "Sigh") * (self.moves == 3):
            yield Scene(lambda: Picture(60, 40, GREEN), Beat({"Mood": words}), words, "a friend")

    def reason(self):
        return "Green took the last stick."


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
