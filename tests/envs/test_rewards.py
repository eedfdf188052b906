"""Reward functions that see the observations."""

import math
from collections.abc import Mapping
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from envs.errors import SparringError
from envs.fingerprints import is_self_contained
from envs.registry import GAMES, make_batch
from envs.search import Search
from envs.slay import decode_observation
from evaluation.arena import play

SLAY = "slay/Combat-v2"


def hp_and_strength(terms, before, after):
    lost = before["fight"]["hp"] - after["fight"]["hp"]
    vulnerable = after["monsters"]["powers"]["Vulnerable"].sum(axis=1)
    return terms["default"] - lost + 10 * vulnerable + 100 * after["discard_pile"]["Bash"][:, 0]


def test_it_sees_what_decode_observation_does_before_and_after_each_step():
    shaped, plain = gym.make(SLAY, reward=hp_and_strength), gym.make(SLAY)
    before, extras = decode_observation(shaped.reset(seed=3)[0]), set()
    plain.reset(seed=3)
    for _ in range(60):
        action = plain.action_masks().argmax()
        observation, reward, terminated, *_ = shaped.step(action)
        after = decode_observation(observation)
        extra = after["hp"] - before["hp"] + 100 * after["discard_pile"].get("Bash", 0)
        extra += 10 * sum(each["powers"].get("Vulnerable", 0) for each in after["monsters"])
        assert reward == pytest.approx(plain.step(action)[1] + extra, abs=1e-4)
        before, extras = after, extras | {extra}
        if terminated:
            before = decode_observation(shaped.reset()[0])
            plain.reset()
    assert len(extras) > 4


def leaves(named):
    for part in named.values():
        yield from leaves(part) if isinstance(part, Mapping) else [part]


@pytest.mark.parametrize("env", GAMES)
def test_every_game_shows_its_stepped_slots_by_name(env):
    calls = []

    def count_rows(terms, before, after):
        calls.append((list(leaves(before)), list(leaves(after))))
        return np.arange(len(terms["default"]))

    lockstep = {"lockstep": True} if "lockstep" in GAMES[env].defaults() else {}
    with make_batch(env, 3, reward=count_rows, **lockstep) as batch:
        batch.reset(seeds=np.arange(3))
        seats, where = batch.spec.seats, np.array([True, False, True])
        for _ in range(3):
            batch.step(batch.agent_actions("random"), where := where & ~batch.buffers.ended)
            assert batch.buffers.rewards[where].ravel().tolist() == list(range(where.sum() * seats))
    after = calls[0][1]
    assert len(after) > 1 or GAMES[env].code_options  # A server's names are those it declares.
    assert all(len(a) == 2 * seats and a.dtype.kind == "f" for a in after)
    assert any(
        (a != b).any() for before, after in calls for a, b in zip(before, after, strict=True)
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda terms, before, after: after["fight"]["max-hp"], "Did you mean 'max_hp'"),
        (lambda terms, before, after: 1.0, r"shape \(\). Return a number for each row"),
        (lambda terms, before, after: terms["win"] + np.nan, "result is nan. Make it a finite"),
    ],
)
def test_a_fault_in_the_function_is_named(function, message):
    with pytest.raises(SparringError, match=message):
        play("random", SLAY, 2, options={"reward": function})


def test_a_guided_search_says_that_it_cannot_pay_it():
    def usual(terms, before, after):
        return terms["default"]

    search = Search(make_batch("connect_four/Duel-v0", 1, reward=usual))
    with pytest.raises(SparringError, match="cannot pay a reward function of observations"):
        search.prepare(guided=True)


SEEN, WEIGHT = [], 0.5


def test_only_a_function_that_keeps_to_itself_may_run_in_other_processes():
    count = 0

    def counting(terms):
        nonlocal count
        count += 1

    pure = lambda terms, scale=2: scale * WEIGHT * np.tanh(math.pi) + len(terms)  # noqa: E731
    assert all(map(is_self_contained, (hp_and_strength, pure, partial(pure, scale=3))))
    impure = counting, lambda terms: SEEN.append(terms), lambda _: np.random.rand(), lambda: print()
    assert not any(map(is_self_contained, (*impure, lambda terms: counting(terms))))
