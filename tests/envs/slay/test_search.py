"""The fair search of fights. tests/native/slay_run_env.cpp covers what monsters hide."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evaluation
from envs.errors import SparringError
from envs.slay import decode_action
from envs.sources import open_batch
from evaluation.arena import play

ENV = "slay/Combat-v2"
DECK = ["Strike", "Strike", "Defend", "Defend", "Bash", "Pommel Strike", "Shrug It Off", "Havoc"]
DECK += ["Secret Weapon", "Battle Trance", "Purity", "Sword Boomerang", "Discovery", "Carnage"]


def played(agent, seed=0, **fight):
    env = gym.make(ENV, strict=True, fight=fight)
    bot = evaluation.load_agent(agent, env=env)
    observation, moves, over = env.reset(seed=seed)[0], [], False
    while not over:
        action = bot(observation)
        moves.append(decode_action(action, observation))
        observation, _, over, _, _ = env.step(action)
    return moves


@given(st.sampled_from(["Gremlin Gang", "Snecko", "Hexaghost"]), st.integers(0, 2**32))
def test_another_draw_order_and_other_streams_give_the_same_decision(encounter, seed):
    fight = {"encounter": encounter, "deck": DECK, "potions": ["Distilled Chaos", "Swift Potion"]}
    batch = open_batch(ENV, 1, options={"fight": fight})
    batch.reset(seeds=np.array([seed], np.uint64))
    for _ in range(8):
        twin, action = batch._core.fight(0), batch.search_actions(24)
        twin.resample(seed)
        assert twin.state() != batch._core.fight(0).state()
        assert twin.search_action(24) == action.item()
        batch.step(action)
        if batch.buffers.ended[0]:
            break


def test_it_keeps_more_hp_than_the_heuristic_and_more_with_a_larger_budget():
    fight = {"fight": {"encounter": "Lagavulin", "deck": DECK}}
    agents = ("heuristic", "search+budget=8", "search+budget=128")
    heuristic, small, large = (play(each, ENV, 40, options=fight).stat("hp") for each in agents)
    assert large.mean() > max(heuristic.mean(), small.mean()) + 3


def test_it_keeps_a_potion_unless_it_is_needed():
    fight = {"deck": ["Bludgeon"], "potions": ["Block Potion"], "hp": 5}
    assert "use Block Potion" not in played("search", **fight, encounter="Cultist")
    assert "use Block Potion" in played("search", **fight, encounter="Jaw Worm")


def test_threads_and_other_slots_change_no_decision():
    few, many = open_batch(ENV, 3), open_batch(ENV, 40, threads=2)
    for batch in (few, many):
        batch.reset(seeds=np.arange(batch.slots, dtype=np.uint64))
    assert few.search_actions(16).tolist() == many.search_actions(16)[:3].tolist()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("search+budget=0", "budget"),
        ("search+budget=lots", "budget"),
        ("search+budget=1e12", "budget"),
        ("search+budgets=3", "Did you mean 'budget'"),
        ("search+policy=runs/a", "slay/Run-v4"),
    ],
)
def test_a_bad_option_is_named(name, cause):
    with pytest.raises(SparringError, match=cause):
        evaluation.load_agent(name, env=ENV)
