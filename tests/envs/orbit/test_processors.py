import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import envs.orbit
from envs.errors import SparringError
from envs.sources import open_batch
from evaluation import record_game
from evaluation.arena import play

DUEL = "orbit/Duel-v0"


@pytest.fixture(scope="module")
def example(request):
    """The manual's own processors."""
    manual = (request.config.rootpath / "docs/orbit.md").read_text()
    (code,) = [
        code for code in re.findall(r"```python\n(.*?)```", manual, re.S) if "def masks" in code
    ]
    names = {}
    exec(code.partition("options = ")[0], names)
    return {"observation_processor": names["Summary"](), "action_processor": names["OneLaunch"]()}


def test_the_manuals_processors_make_a_valid_env(example):
    env = gym.make(DUEL, **example)
    check_env(env, skip_render_check=True)
    assert env.observation_space == example["observation_processor"].space
    env.reset(seed=0)
    assert env.action_masks().shape == (example["action_processor"].space.n,)
    assert envs.orbit.parallel_env(4, **example).action_space("player_3") == env.action_space


def test_a_game_with_processors_is_recorded_with_its_story(example):
    options = example | {"max_turns": 12}
    replay = record_game(DUEL, lambda _, mask: int(mask[1]), "random", options=options)
    assert replay.ending.reason.startswith("Time ran out after turn 12")


def test_processed_actions_launch_fleets(example):
    def first_launch(observation, mask):
        return int(mask[1])

    assert (
        play(first_launch, DUEL, 2, opponent="noop", options=example | {"max_turns": 150}).win_rate
        == 1
    )


def test_built_in_agents_play_the_same_behind_processors(example):
    plain = play("greedy", DUEL, 3, opponent="heuristic")
    processed = play("greedy", DUEL, 3, opponent="heuristic", options=example)
    assert np.array_equal(plain.stats, processed.stats)


def test_a_processed_batch_restores_its_state(example):
    first, second = (open_batch(DUEL, 2, options=example) for _ in range(2))
    first.reset()
    for _ in range(30):
        first.step(first.agent_actions("heuristic"))
    second.set_state(first.get_state())
    for batch in (first, second):
        batch.step(np.zeros((2, 1, 1), int))
    for name, array in first.buffers.arrays().items():
        assert np.array_equal(array, second.buffers.arrays()[name]), name


def test_a_learner_trains_on_processors_and_its_bot_plays_them(example, tmp_path):
    from training import Learner

    small = {"n_envs": 4, "steps_per_update": 64, "eval_games": 2, "verbose": 0, "threads": 1}
    example = example | {"max_turns": 20}
    Learner(DUEL, env_args=example, save_dir=tmp_path, **small).learn(total_steps=64)
    assert len(play(tmp_path, DUEL, 1, opponent="heuristic", options=example).outcomes) == 1
    with pytest.raises(SparringError, match="was trained on"):
        play(tmp_path, DUEL, 1)


class Faulty:
    space = spaces.Discrete(2)

    def __init__(self, **methods):
        vars(self).update(methods)

    def masks(self, seen):
        return np.ones((len(seen["game"]), 2), bool)

    def orders(self, actions, seen):
        return np.zeros((len(actions), 44), int)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observation_processor": len}, "a Box as `space`"),
        ({"action_processor": "mine.py"}, "Pass an object"),
        ({"action_processor": Faulty}, "Pass an object"),
        ({"action_processor": Faulty(space=spaces.Discrete(2, start=1))}, "values from 0"),
        ({"action_processor": Faulty(masks=lambda seen: [True])}, r"shape \(2, 2\)"),
        ({"action_processor": Faulty(masks=lambda seen: np.zeros((2, 2), bool))}, "no legal"),
        ({"action_processor": Faulty(orders=lambda *_: np.ones((1, 44), int))}, "illegal order"),
        ({"action_processor": Faulty(orders=lambda *_: np.ones((1, 44)))}, "whole numbers"),
    ],
)
def test_a_faulty_processor_is_told_what_to_return(options, message):
    with pytest.raises(SparringError, match=message):
        env = gym.make(DUEL, **options)
        env.reset(seed=0)
        env.step(0)


def test_a_bug_in_a_processor_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError):
        gym.make(DUEL, action_processor=Faulty(masks=lambda seen: 1 / 0)).reset(seed=0)


def test_an_observation_that_its_space_cannot_hold_is_refused():
    class Halves:
        space = spaces.Box(0, 1, (1,), np.uint8)

        def observe(self, seen):
            return np.full((len(seen["game"]), 1), 0.5)

    with pytest.raises(SparringError, match=r"holds 0\.5, which its type, uint8, cannot"):
        gym.make(DUEL, observation_processor=Halves()).reset(seed=0)
