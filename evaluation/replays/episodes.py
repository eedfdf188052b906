"""Turns a competition's episode file into a replay."""

from __future__ import annotations

import os

from envs.episodes import episodes_env, is_episode_file, read_episodes
from evaluation.replays.games import Player, open_env
from evaluation.replays.recording import EnvRecording
from evaluation.replays.replay import NotAReplay, Replay, load_replay
from harnesses.kinds import expand_home


def load_replay_or_episode(path: str | os.PathLike[str]) -> Replay:
    """A file's replay, or else the first episode in it, which our own engine plays again."""
    try:
        return load_replay(path)
    except NotAReplay:
        if not is_episode_file(file := expand_home(path)):
            raise
    episode = next(read_episodes(file, episodes_env()))
    with open_env(episode.env_id, episode.options) as env:
        players = [Player(name, episode.agent) for name in episode.players]
        return EnvRecording(env, players, episode.seed, you=None).play([])
