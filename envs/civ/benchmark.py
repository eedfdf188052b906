"""What `evaluation.benchmark` times of the engine alone."""

from _sparring_native import civ as native

from envs.civ import IDS
from envs.game import Workload
from envs.workloads import random_play

FIVE_PLAYERS = random_play(IDS[5])

WORKLOADS: dict[str, Workload] = {
    **random_play(IDS[2]),
    "five_player_steps_per_s": FIVE_PLAYERS["engine_steps_per_s"],
    "five_player_observed_steps_per_s": FIVE_PLAYERS["observed_steps_per_s"],
    "heuristic_games_per_s": ("Whole duels, heuristic against heuristic", native.heuristic_duels),
    "mcts_games_per_s": ("Whole duels, mcts against heuristic", native.mcts_duels),
}
