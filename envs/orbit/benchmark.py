"""Workloads for `evaluation.benchmark`: our engine, and Kaggle's if it is installed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from envs.orbit import ENV_IDS
from envs.registry import make_batch
from envs.seeds import SeedRange, draw_seeds, next_seed
from harnesses.kaggle import engine as official


def whole_games(play: Callable[[int], int], turns: int, seed: int) -> int:
    """Plays games on new seeds until they add up to `turns` or more, and returns their turns."""
    game_seed, played = int(draw_seeds(SeedRange.TRAINING, seed, 1)[0]), 0
    while played < turns:
        played += play(game_seed)
        game_seed = next_seed(game_seed)
    return played


def arena_turns(agents: list[str], turns: int, seed: int) -> int:
    with make_batch(ENV_IDS[len(agents)], 1) as batch:
        return whole_games(lambda each: batch.play_out(each, agents).moves, turns, seed)


def official_turns(agents: list[str], turns: int, seed: int) -> int:
    return whole_games(lambda each: len(official.make(each).run(agents)) - 1, turns, seed)


STARTERS = ["starter"] * 2

#: By key in the result: what it is, and a function (count, seed) -> how many were done.
WORKLOADS = {
    "engine_steps_per_s": ("Arena: two starters, fresh worlds", partial(arena_turns, STARTERS)),
    "heuristic_steps_per_s": (
        "Arena: heuristic and greedy",
        partial(arena_turns, ["heuristic", "greedy"]),
    ),
}
if find_spec(official.PACKAGE):
    WORKLOADS["official_steps_per_s"] = (
        "Baseline: Kaggle's env.run, two starters",
        partial(official_turns, STARTERS),
    )

#: For some of our rates, the one to compare it with.
BASELINES = dict.fromkeys(("engine_steps_per_s", "train_steps_per_s"), "official_steps_per_s")
