"""Fights whose cards multiply end at a cap or go on, and are never a fault."""

import gymnasium
import numpy as np
import pytest
from _sparring_native import slay

import envs  # noqa: F401
from envs.slay import schema
from evaluation.replays.recording import ending_of


def test_a_long_fight_can_exhaust_any_number_of_the_cards_that_it_made():
    fight = slay.Combat({"encounter": "3 Sentries", "hp": 30_000, "deck": ["Dazed"]})
    for _ in range(200):  # each turn exhausts the Dazed that the Sentries gave in the last
        fight.apply("end")
    assert fight.state()["exhaust"] == ["Dazed"] * 320


def test_a_fight_that_stalls_while_its_cards_multiply_is_truncated_without_a_fault():
    fight = {"encounter": "3 Sentries", "deck": ["Endless Agony"] * 5, "hp": 5_000}
    env = gymnasium.make("slay/Combat-v2", character="silent", fight=fight)
    env.reset(seed=0)
    terminated = truncated = False
    turns = 0
    while not (terminated or truncated):
        _, _, terminated, truncated, info = env.step(schema.END_TURN)
        turns += 1
    assert truncated and not terminated and turns < 100 and info["failure"] == ""
    assert "reached its cap on cards" in env.render()
    assert "cap on cards" in ending_of(env.unwrapped.batch, np.zeros(1), ["You"]).summary


@pytest.mark.parametrize(
    ("deck", "ending"),
    [
        ({"Finesse": 2}, "reached its cap on decisions"),
        ({"Omniscience+": 60}, "cut short: more than 32 cards were waiting"),
    ],
)
def test_an_infinite_combo_ends_with_the_name_of_its_limit(deck, ending):
    fight = {"encounter": "Hexaghost", "deck": deck}
    env = gymnasium.make("slay/Combat-v2", character="watcher", fight=fight, max_decisions=50)
    env.reset(seed=0)
    while not env.step(env.action_masks().argmax())[3]:
        pass
    assert ending in env.render()


def test_a_run_that_reaches_its_cap_on_decisions_says_so():
    env = gymnasium.make("slay/Run-v4", max_decisions=1)
    env.reset(seed=0)
    assert env.step(0)[3] and env.render() == "The run reached its cap on decisions."
