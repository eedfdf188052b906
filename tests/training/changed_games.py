"""Times training on a built-in game that a user has changed, beside the game as it is.

    python -m tests.training.changed_games [ENV] [UPDATES]

Each way trains with the default preset on one core, for three seeds. They take turns, an update at
a time, and are timed in CPU seconds, so that a busy machine slows them alike.
"""

import contextlib
import json
import sys
import time

import gymnasium as gym

import envs  # noqa: F401 - registers the ids
from training.settings.layers import resolve
from training.settings.schema import read_settings
from training.trainer import Trainer

SLAY, SEEDS = "slay/Combat-v2", (0, 1, 2)


def shaped(terms, before, after):
    """Pays for damage dealt and for block gained."""
    dealt = before["monsters"]["hp"].sum(axis=1) - after["monsters"]["hp"].sum(axis=1)
    blocked = after["fight"]["block"] - before["fight"]["block"]
    return terms["default"] + 0.001 * dealt + 0.001 * blocked.clip(0)


class Empty(gym.Wrapper):
    pass


def ways(env):
    return {
        "as it is": {"env": env},
        **(
            {"reward function": {"env": env, "env_args": {"reward": shaped}}} if env == SLAY else {}
        ),
        "vector wrapper": {
            "env": lambda num_envs: gym.vector.VectorWrapper(
                gym.make_vec(env, num_envs, autoreset_mode="SameStep", skip_forced=True)
            )
        },
        "gym.Wrapper": {"env": lambda: Empty(gym.make(env))},
    }


def rates(env, seed, updates):
    """Decisions a CPU second, by way."""
    with contextlib.ExitStack() as stack:
        trainers = {}
        for name, given in ways(env).items():
            settings = resolve(read_settings(given | {"threads": 1, "seed": seed, "device": "cpu"}))
            trainers[name] = trainer = stack.enter_context(Trainer(settings))
            trainer.accelerate()
            trainer.iterate()
        decisions, seconds = dict.fromkeys(trainers, 0), dict.fromkeys(trainers, 0.0)
        for _ in range(updates):
            for name, trainer in trainers.items():
                start = time.process_time()
                decisions[name] += trainer.iterate()[0].decisions
                seconds[name] += time.process_time() - start
        return {name: decisions[name] / seconds[name] for name in trainers}


def wrapper_seconds(env, count=256, rounds=40):
    """What a step of the wrapped env takes by itself, in a plain loop over as many as train."""
    games, spent = [Empty(gym.make(env)) for _ in range(count)], 0.0
    masks = [game.reset(seed=seed)[1]["action_mask"] for seed, game in enumerate(games)]
    for _ in range(rounds):
        actions = [int(mask.argmax()) for mask in masks]
        start = time.process_time()
        for at, game in enumerate(games):
            _, _, terminated, truncated, info = game.step(actions[at])
            masks[at] = (game.reset()[1] if terminated or truncated else info)["action_mask"]
        spent += time.process_time() - start
    return spent / count / rounds


def main(env=SLAY, updates=5):
    by_seed = [rates(env, seed, int(updates)) for seed in SEEDS]
    for name in by_seed[0]:
        speeds = [round(each[name]) for each in by_seed]
        shares = [round(each[name] / each["as it is"], 3) for each in by_seed]
        print(json.dumps({"way": name, "steps_per_s": speeds, "share": shares}))
    if env == SLAY:
        print(json.dumps({"wrapped_steps_per_s_with_no_training": round(1 / wrapper_seconds(env))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
