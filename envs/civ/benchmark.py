"""What `evaluation.benchmark` times of the engine alone."""

from _sparring_native.civ import Duel, FivePlayer

#: By key in the result: what it is, and a function (count, seed) -> how many were done.
WORKLOADS = {
    "engine_steps_per_s": ("Engine: random decisions with masks, duel", Duel.random_steps),
    "observed_steps_per_s": ("The same with observations", Duel.observed_steps),
    "five_player_steps_per_s": ("Engine: five players", FivePlayer.random_steps),
    "five_player_observed_steps_per_s": ("The same with observations", FivePlayer.observed_steps),
    "heuristic_games_per_s": ("Whole duels, heuristic against heuristic", Duel.heuristic_games),
    "mcts_games_per_s": ("Whole duels, mcts against heuristic", Duel.mcts_games),
}
