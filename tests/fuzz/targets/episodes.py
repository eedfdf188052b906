"""Kaggle's episode files: read, and played again into a replay."""

import json
import tempfile
from pathlib import Path

from envs.errors import SparringError
from evaluation.replays.episodes import load_replay_or_episode
from harnesses.kaggle import engine as official
from tests.fuzz.cases import Case, json_file


def samples():
    for players in (2, 4):
        env = official.make(players, {"episodeSteps": 4})
        with official.global_seed(0):
            env.run(["random"] * players)
        record = {key: env.toJSON()[key] for key in ("name", "configuration", "info", "steps")}
        record["info"]["TeamNames"] = ["a", "b", "c", "d"][:players]
        yield Case({}, [json_file(json.dumps(record).encode())])


def check(case):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "episode.json")).write_bytes(case.files[0].to_bytes())
        try:
            replay = load_replay_or_episode(path)
        except SparringError:
            return False
    assert str(replay).isprintable() and replay.ending
    return True
