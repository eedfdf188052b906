"""What the policy sees and may do."""

import zlib

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.registry import make_batch
from envs.slay import decode_action, decode_observation, schema
from envs.slay.content import CHARACTERS, table
from envs.spec import unpack_masks

ENV = "slay/Combat-v2"
SELECTING = ["Headbutt", "Secret Weapon", "Exhume", "Purity", "Armaments", "Forethought+"]
SELECTING += ["Survivor", "Seek+", "Third Eye", "Meditate+", "Well-Laid Plans", "Wish", "Nightmare"]


def names(kind):
    return st.sampled_from([row["name"] for row in table(kind).values()])


FIGHTS = st.fixed_dictionaries(
    {
        "character": st.sampled_from(CHARACTERS),
        "encounter": names("encounters"),
        "deck": st.lists(names("cards") | st.sampled_from(SELECTING), min_size=8, max_size=30),
        "relics": st.lists(names("relics"), max_size=8),
        "potions": st.lists(names("potions"), max_size=5),
        "hp": st.just(300),
    }
)


def positions(fight, seed):
    """Each position of a random fight: the batch, and a copy of the engine's own state."""
    batch = make_batch(ENV, 1, fight=fight, max_decisions=40)
    batch.reset(seeds=np.array([seed]))
    while not batch.buffers.ended[0]:
        copy = batch._core.fight(0)
        if copy.state()["monsters"]:
            yield batch, copy
        batch.step(batch.agent_actions("random"))


def masked(batch):
    return np.flatnonzero(unpack_masks(batch.buffers.masks[0, 0], schema.ACTIONS)).tolist()


def start(character="ironclad", **fight):
    env = gym.make(ENV, character=character)
    return env, env.reset(seed=0, options={"encounter": "Cultist", **fight})[0]


def play(env, observation, name):
    legal = {decode_action(a, observation): a for a in np.flatnonzero(env.action_masks())}
    return env.step(legal[name])[0]


@given(FIGHTS, st.integers(0, 2**32))
def test_the_mask_is_never_empty_and_agrees_with_the_plain_validity_check(fight, seed):
    for batch, copy in positions(fight, seed):
        assert masked(batch) == copy.valid_actions() != []
        assert copy.heuristic_action() in masked(batch)
        route = np.searchsorted([81, 145], masked(batch), side="right")
        assert set(route) == {batch.buffers.routes[0, 0]}


@given(FIGHTS, st.integers(0, 2**32))
def test_the_draw_order_and_the_random_streams_show_nowhere(fight, seed):
    for batch, copy in positions(fight, seed):
        observation = batch.buffers.observations["observation"][0, 0]
        seen, choice = decode_observation(observation), copy.heuristic_action()
        copy.resample(seed)
        assert copy.observation(seen["act"], seen["floor"]) == observation.tobytes()
        assert copy.masked_actions() == masked(batch)
        assert copy.heuristic_action() == choice


def test_resampling_does_change_the_draw_order_and_the_streams():
    env, _ = start(deck=[row["name"] for row in table("cards").values()][:40])
    copy = env.batch._core.fight(0)
    before = copy.state()
    copy.resample(1)
    assert copy.state()["draw"] != before["draw"] and copy.state()["rng"] != before["rng"]
    assert sorted(copy.state()["draw"]) == sorted(before["draw"])


@given(FIGHTS, st.integers(0, 2**32))
def test_the_observation_agrees_with_the_engines_own_account(fight, seed):
    for batch, copy in positions(fight, seed):
        seen = decode_observation(batch.buffers.observations["observation"][0, 0])
        state = copy.state()
        assert all(seen[key] == state[key] for key in ("turn", "hp", "block", "energy", "gold"))
        assert [m["hp"] for m in seen["monsters"]] == [m["hp"] for m in state["monsters"]]
        assert len(seen["hand"]) == len(state["hand"])
        for pile in ("draw", "discard", "exhaust"):
            assert sum(seen[f"{pile}_pile"].values()) == len(state[pile])


def test_cards_show_their_damage_as_the_game_does():
    env, observation = start(deck=["Bash", "Twin Strike", "Defend"], relics=["Vajra"])
    seen = decode_observation(play(env, observation, "play Bash on Cultist (0)"))
    twin = next(card for card in seen["hand"] if card["card"] == "Twin Strike")
    # 5 + 1 Strength, twice, and half as much again on a Vulnerable monster.
    assert (twin["damage"], twin["hits"], twin["aims"][0]["taken"]) == (6, 2, 18)
    assert (seen["monsters"][0]["best_damage"], seen["best_block"]) == (18, 5)


def test_runic_dome_hides_intents():
    for relics, incoming in (([], 11), (["Runic Dome"], 0)):
        seen = decode_observation(start(encounter="Jaw Worm", relics=relics)[1])
        assert seen["incoming"] == seen["monsters"][0]["damage"] == incoming
        assert (seen["monsters"][0]["intent"] == "Unknown") == bool(relics)


def test_a_big_pile_is_offered_as_its_distinct_cards_in_sorted_order():
    deck = {"Cleave": 60, "Strike+": 30, "Strike": 30, "Secret Weapon": 60}
    env, observation = start(deck=deck)
    observation = play(env, observation, "play Secret Weapon")
    legal = np.flatnonzero(env.action_masks())
    assert legal.tolist() == [81, 82, 83]
    assert [decode_action(a, observation) for a in legal] == [
        "pick Strike",
        "pick Strike+",
        "pick Cleave",
    ]
    taken = decode_observation(play(env, observation, "pick Strike+"))["hand"][-1]
    assert (taken["card"], taken["upgrades"]) == ("Strike", 1)


def test_too_many_distinct_candidates_are_reported_for_that_slot():
    deck = {f"Searing Blow+{n}": 1 for n in range(1, 80)} | {"Secret Weapon": 100}
    env, observation = start(deck=deck)
    card = [c["card"] for c in decode_observation(observation)["hand"]].index("Secret Weapon")
    _, _, terminated, truncated, info = env.step(5 * card)
    assert truncated and not terminated and "over 64" in info["failure"]


def test_a_multi_selection_is_a_bit_for_each_card_in_hand():
    env, observation = start(deck=["Purity", "Wound", "Wound", "Burn", "Strike"])
    observation = play(env, observation, "play Purity")
    subsets = np.flatnonzero(env.action_masks()) - 145
    assert subsets.tolist() == list(range(15))  # Any of four cards, but not all: the limit is 3.
    hand = [card["card"] for card in decode_observation(observation)["hand"]]
    assert decode_action(145 + 0b101, observation) == f"pick {hand[0]}, {hand[2]}"
    after = decode_observation(env.step(145 + 0b101)[0])
    assert [card["card"] for card in after["hand"]] == [hand[1], hand[3]]


def test_every_action_has_a_name_of_its_own():
    assert len({decode_action(action) for action in range(1169)}) == 1169
    with pytest.raises(SparringError, match="from 0 to 1168"):
        decode_action(1169)
    with pytest.raises(SparringError, match="1864 numbers"):
        decode_observation(np.zeros(3))


def test_the_layout_of_version_2_never_changes():
    """Policies are trained on it. A different layout needs a new env id beside this one."""
    indexed = {name: len(listed) for name, listed in sorted(schema.NAMES.items())}
    kinds = ("card", "relic", "potion", "monster", "encounter")
    order = [list(table(f"{kind}s"))[: indexed[kind] - 1] for kind in kinds]
    layout = repr((schema.LAYOUT.descr, indexed, order, schema.NAMES["power"]))
    assert zlib.crc32(layout.encode()) == 142427084
