"""The `Game` record of Clash Royale."""

from collections.abc import Mapping
from typing import Any

from envs.game import Benchmark, Game, Play
from envs.royale.batch import BattleBatch


def _agents() -> Mapping[str, Any]:
    from envs.royale.agents import AGENTS

    return AGENTS


def _play() -> Play:
    from envs.royale.play import PLAY

    return PLAY


def _benchmark() -> Benchmark:
    from envs.royale.benchmark import STAGGER_STEPS, WORKLOADS, engine_replay

    return Benchmark(WORKLOADS, stagger_steps=STAGGER_STEPS, engine_replay=engine_replay)


BATTLE = Game(
    "royale/Battle-v0",
    "Clash Royale, on the royalesim engine",
    BattleBatch,
    max_slots=32,
    agents=_agents,
    play=_play,
    benchmark=_benchmark,
    training="training.games.royale:TRAINING",
)
