"""The `Game` records of Civ."""

from dataclasses import replace

from envs.civ.batch import DuelBatch, FivePlayerBatch
from envs.game import Benchmark, Game, Play
from envs.search.rollouts import ROLLOUTS
from envs.story import Teller

#: The script plays the rivals of a rollout, whoever they really are, at a twentieth of the cost.
SEARCH = {
    "budget": 8,
    "depth": 8,
    "value_scale": 0.353,
    "spread": 3,
    "discount": 0.9995,
    "rivals": "heuristic",
    "walks": 4,
}


def _teller() -> type[Teller]:
    from envs.civ.story import CivTeller

    return CivTeller


def _play() -> Play:
    from envs.civ.play import PLAY

    return PLAY


def _benchmark() -> Benchmark:
    from _sparring_native import civ as native

    from envs.workloads import random_play

    five = random_play(FIVE_PLAYER.id)
    workloads = {
        **random_play(DUEL.id),
        "five_player_steps_per_s": five["engine_steps_per_s"],
        "five_player_observed_steps_per_s": five["observed_steps_per_s"],
        "heuristic_games_per_s": ("Whole duels, heuristic against itself", native.heuristic_duels),
        "mcts_games_per_s": ("Whole duels, mcts against heuristic", native.mcts_duels),
    }
    return Benchmark(workloads)


DUEL = Game(
    "civ/Duel-v0",
    "Civ, our own 4X: two realms on a small hex map",
    DuelBatch,
    earlier={"pretrained_v0": "pretrained_v0"},
    play=_play,
    teller=_teller,
    benchmark=_benchmark,
    search=ROLLOUTS | SEARCH,
    training="training.games.civ:TRAINING",
)
FIVE_PLAYER = replace(
    DUEL,
    id="civ/FivePlayer-v0",
    summary="Civ, our own 4X: five realms on a large hex map",
    batch=FivePlayerBatch,
    pretrained="pretrained_five",
    earlier={},
)
