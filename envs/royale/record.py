"""The `Game` records of Clash Royale."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from envs.game import Benchmark, Game, Play, variant
from envs.royale import ENV_IDS
from envs.royale.batch import BattleBatch
from envs.search.rollouts import ROLLOUTS
from envs.story import Teller

#: Each walk needs an engine of its own.
SEARCH = {"budget": 8, "depth": 8, "value_scale": 0.196, "spread": 1, "discount": 0.995, "walks": 1}


def _agents() -> Mapping[str, Any]:
    from envs.royale.agents import AGENTS

    return AGENTS


def _teller() -> type[Teller]:
    from envs.royale.story import BattleTeller

    return BattleTeller


def _play() -> Play:
    from envs.royale.play import PLAY

    return PLAY


@cache
def _benchmark(env_id: str) -> Benchmark:
    from envs.royale.benchmark import STAGGER_STEPS, engine_replay, workloads

    return Benchmark(workloads(env_id), stagger_steps=STAGGER_STEPS, engine_replay=engine_replay)


BATTLE = Game(
    ENV_IDS[1],
    "Clash Royale, on the royalesim engine",
    variant(BattleBatch, 1),
    earlier={"pretrained_v0": "pretrained_v0"},
    max_slots=32,
    search=ROLLOUTS | SEARCH,
    agents=_agents,
    play=_play,
    teller=_teller,
    benchmark=partial(_benchmark, ENV_IDS[1]),
    training="training.games.royale:TRAINING",
)
PLANES_BATTLE = replace(
    BATTLE,
    id=ENV_IDS[0],
    summary="The same, seen as planes and without abilities",
    batch=variant(BattleBatch, 0),
    pretrained="pretrained_v0",
    benchmark=partial(_benchmark, ENV_IDS[0]),
    training="training.games.royale:PLANES_TRAINING",
)
