"""Fights whose cards multiply end at a cap or go on, and are never a fault."""

import gymnasium
from _sparring_native import slay

import envs  # noqa: F401
from envs.slay import schema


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
