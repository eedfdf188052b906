"""The `Game` records of Civ."""

from dataclasses import replace

from envs.civ.batch import DuelBatch, FivePlayerBatch
from envs.game import Benchmark, Game, Play


def _play() -> Play:
    from envs.civ.play import PLAY

    return PLAY


def _benchmark() -> Benchmark:
    from envs.civ.benchmark import WORKLOADS

    return Benchmark(WORKLOADS)


DUEL = Game(
    "civ/Duel-v0",
    "Civ, our own 4X: two realms on a small hex map",
    DuelBatch,
    play=_play,
    benchmark=_benchmark,
    training="training.games.civ:TRAINING",
)
FIVE_PLAYER = replace(
    DUEL,
    id="civ/FivePlayer-v0",
    summary="Civ, our own 4X: five realms on a large hex map",
    batch=FivePlayerBatch,
    pretrained="pretrained_five",
)
