"""What `evaluation.benchmark` times of the arena, beside Kaggle's engine if it is installed."""

from __future__ import annotations

from functools import partial
from importlib.util import find_spec

from envs.orbit import ENV_IDS, official
from envs.registry import make_batch
from envs.seeds import SeedRange, draw_seeds


def arena_turns(agents: list[str], count: int, seed: int) -> int:
    with make_batch(ENV_IDS[len(agents)], 1) as batch:
        seeds = draw_seeds(SeedRange.TRAINING, seed, count).tolist()
        return sum(batch.play_out(each, agents).moves for each in seeds)


def official_turns(agents: list[str], count: int, seed: int) -> int:
    seeds = draw_seeds(SeedRange.TRAINING, seed, count).tolist()
    return sum(len(official.make(each).run(agents)) - 1 for each in seeds)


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
