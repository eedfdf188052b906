"""The `Game` record of Clash Royale."""

from collections.abc import Mapping
from typing import Any

from envs.game import Benchmark, Game, Play
from envs.royale.batch import BattleBatch
from envs.search.rollouts import ROLLOUTS

#: Each walk needs an engine of its own.
SEARCH = {"budget": 8, "depth": 8, "value_scale": 0.196, "spread": 1, "discount": 0.995, "walks": 1}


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
    search=ROLLOUTS | SEARCH,
    agents=_agents,
    play=_play,
    benchmark=_benchmark,
    training="training.games.royale:TRAINING",
)
