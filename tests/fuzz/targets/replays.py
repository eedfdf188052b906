"""Replays: read, painted, made into a page and a GIF, and played back through their env."""

import gzip
import zlib

import gymnasium as gym
import numpy as np

from envs.errors import SparringError
from envs.pictures import painter  # noqa: F401 - loaded now, for its coverage
from evaluation.replays.animation import animate
from evaluation.replays.playback import play_back
from evaluation.replays.recording import record_game
from evaluation.replays.replay import parse_replay
from tests.fuzz.cases import Case, File, json_file
from tests.fuzz.targets import engine_ids

DECISIONS = 2
#: One accepted replay in so many is made into a GIF, which is slow.
ANIMATED = 16
PLAYED_BACK = engine_ids()


class Lamp(gym.Env):
    """A user's env, whose own pictures a replay holds as images."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    render_mode = "rgb_array"
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.lit = 0
        return 0, {}

    def step(self, action):
        self.lit = 1
        return 1, 1.0, True, False, {}

    def render(self):
        return np.full((8, 8, 3), 255 * self.lit, np.uint8)


def samples():
    games = [(Lamp, "random", {})]
    games += [(env, "random", {"max_decisions": DECISIONS}) for env in PLAYED_BACK[::-1]]
    games += [("tank/Duel-v0", "pretrained", {"max_decisions": DECISIONS})]
    for number, (env, agent, options) in enumerate(games):
        lines = record_game(env, agent, options=options).as_bytes().splitlines()
        yield Case({"packed": number % 2}, list(map(json_file, lines)))


def check(case):
    data = b"".join(file.to_bytes() + b"\n" for file in case.files)
    number = zlib.crc32(data)
    if case.setup["packed"]:
        # An unsealed case has the scars of its lines in the packed bytes as well.
        scars = [] if case.sealed else [scar for file in case.files for scar in file.scars]
        data = File("raw", gzip.compress(data, 1, mtime=0).decode("latin-1"), scars).to_bytes()
    try:
        replay = parse_replay(data)
        assert str(replay).isprintable() and len(list(replay)) == len(replay)
        assert replay.page().encode().count(b"<script") <= 2
        picture = replay.picture(number % len(replay))
        assert picture.pixels().shape == (picture.height, picture.width, 3)
        if number % ANIMATED == 0:
            animate(replay)
        if replay.header.env in PLAYED_BACK:
            assert str(play_back(replay)).isprintable()
    except SparringError:
        return False
    return True
