"""royale/Battle-v1: its records, its abilities, and policies of one id in the other."""

import json

import numpy as np
import pytest

from envs.registry import make_batch
from envs.royale import ENV_IDS, FIRST_ABILITY, decode_observation, encode_action
from envs.royale.cards import find_card
from envs.spec import OBSERVATION, unpack_masks
from evaluation.arena import play
from tests.envs.royale.engines import staged

PLANES, ENV = ENV_IDS
SPELLS = "Fireball,Zap,The Log,Arrows,Rocket,Poison,Lightning,Giant Snowball"


def view_of(batch, seat=0):
    return decode_observation(batch.buffers.observations[OBSERVATION][0, seat])


def mask_of(batch, seat=0):
    return unpack_masks(batch.buffers.masks[0, seat], batch.spec.mask_bits)


def records(table, key):
    return [{name: table[name][at] for name in table} for at in np.flatnonzero(table[key])]


def test_a_unit_is_described_by_what_it_does():
    scene = [(0, "Giant", 3.5, 12.5), (1, "Baby Dragon", 14.5, 20.5), (1, "Cannon", 8.5, 22.5)]
    batch = staged(scene, env=ENV)
    view = view_of(batch)
    assert [(each.card, each.row, each.column) for each in view.own + view.enemies] == [
        ("Giant", 12, 3),
        ("Baby Dragon", 20, 14),
        ("Cannon", 22, 8),
    ]
    units = {each["card"] - 1: each for each in records(view.tables["units"], "group")}
    giant, dragon, cannon = (units[find_card(name).id] for _, name, _, _ in scene)
    real = batch.engine_in(0).unit_hitpoints(find_card("Giant").id, 11)[0][2]
    assert giant["hitpoints"] == pytest.approx(real, rel=0.03) and giant["seeks_buildings"]
    assert dragon["flies"] and dragon["splash"] and dragon["hits_air"] and dragon["enemy"]
    assert cannon["building"] and not cannon["hits_air"]
    assert cannon["range"] == pytest.approx(5.5, rel=0.03)


def test_a_spells_best_listed_place_kills_what_it_says_it_will():
    archers = [(1, "Archers", x, 22.5) for x in (12.5, 13.5, 15.5)]
    scene = [*archers, (1, "Knight", 3.5, 20.5)]
    batch = staged(scene, env=ENV, deck=SPELLS)
    best = max(records(view_of(batch).tables["plays"], "source"), key=lambda at: at["blast_kills"])
    # Two Archers cost 3 elixir.
    assert best["blast_kills"] == pytest.approx(4.5, rel=0.05)
    batch.step(np.array([[encode_action(best["source"] - 1, best["row"], best["column"]), 0]]))
    for _ in range(7):
        batch.step(batch.agent_actions("noop"))
    assert [each.card for each in view_of(batch).enemies] == ["Knight"]


def test_listed_plays_and_buttons_are_the_engines_and_every_playable_card_has_one():
    batch, pressed = make_batch(ENV, 1, deck="random", form_chance=1, decision_ms=2000), 0
    for seed in range(3):
        batch.reset(seeds=np.array([seed]))
        while not batch.buffers.ended[0]:
            actions = batch.agent_actions("heuristic")
            for seat in range(2):
                mask, plays = mask_of(batch, seat), view_of(batch, seat).tables["plays"]
                source, row, column = (
                    plays[name][plays["source"] > 0] for name in ("source", "row", "column")
                )
                tiles, card = mask[1:FIRST_ABILITY].reshape(4, 32, 18), source <= 4
                assert tiles[source[card] - 1, row[card], column[card]].all()
                assert len({*zip(source, row, column, strict=True)}) == len(source)
                assert {*source[card]} == {*(1 + np.flatnonzero(tiles.any(axis=(1, 2))))}
                verdicts = [batch.engine_in(0).check_deploy(seat, 4 + at, 0, 0) for at in range(3)]
                assert mask[FIRST_ABILITY:].tolist() == [each == 0 for each in verdicts]
                if len(buttons := source[~card] - 5):
                    actions[0, seat], pressed = FIRST_ABILITY + buttons[0], pressed + 1
            batch.step(actions)
        assert batch.buffers.terminated[0] and not batch.buffers.failed[0]
    assert pressed > 3


def test_an_ability_costs_elixir_acts_and_is_counted_by_the_enemy():
    deck = "Archer Queen,Knight,Giant,Archers,Minions,Zap,Cannon,Fireball"
    scene = [(0, "Archer Queen", 3.5, 19)]
    assert "ability" not in staged(scene, deck=deck).render(0)
    batch = staged(scene, env=ENV, deck=deck)
    assert view_of(batch).abilities == ["Archer Queen", None, None]
    assert "ability of Archer Queen (1)" in batch.render(0)
    assert batch.action_name(0, 0, FIRST_ABILITY) == "Archer Queen's ability"
    batch.step(np.array([[FIRST_ABILITY, 0]]))
    batch.step(batch.agent_actions("noop"))
    elixir = json.loads(batch.engine_in(0).state_json())["players"][0]["elixir_milli"] / 1000
    red = view_of(batch, 1)
    assert 9 < elixir < 9.5 and not mask_of(batch)[FIRST_ABILITY] and not red.enemies
    assert red.tables["battle"]["enemy_elixir"][0] == pytest.approx(elixir, abs=0.1)


def test_the_hand_shows_when_a_card_will_evolve():
    deck = "Evo Skeletons,Ice Spirit,Fire Spirit,Electro Spirit,Heal Spirit,Zap,Bats,Goblins"
    batch, shown, came = make_batch(ENV, 1, deck=deck), [], []
    batch.reset(seeds=np.array([0]))
    while len(came) < 3:
        view, actions = view_of(batch), batch.agent_actions("random")
        actions[0, 1], slot = 0, (int(actions[0, 0, 0]) - 1) // 576
        batch.step(actions)
        if slot >= 0 and view.hand[slot] == "Skeletons":
            shown.append(bool(view.tables["cards"]["evolved"][slot]))
            came.append(bool(view_of(batch).tables["units"]["evolved"].any()))
    assert shown == came == [False, False, True]


def test_a_battle_looks_the_same_at_any_one_level():
    def cards_at(**levels):
        batch = make_batch(ENV, 1, **levels)
        batch.reset(seeds=np.array([0]))
        return view_of(batch).tables["cards"]["hitpoints"]

    np.testing.assert_allclose(cards_at(level=15), cards_at(), rtol=0.03)
    # Each level adds a tenth.
    np.testing.assert_allclose(cards_at(level=13, tower_level=11), cards_at() * 1.21, rtol=0.06)


def test_both_ids_play_one_battle_and_show_it_as_the_other_does():
    batches = [make_batch(env, 1, pool=[SPELLS, SPELLS.replace("Zap", "Witch")]) for env in ENV_IDS]
    for batch in batches:
        batch.reset(seeds=np.array([2]))
    slots, seats = np.zeros(2, int), np.arange(2)
    for _ in range(40):
        actions = batches[0].agent_actions("random")
        for batch in batches:
            batch.step(actions)
        for host, guest in (batches, batches[::-1]):
            seen, masks = host.layout_for(guest.spec).observe(slots, seats)
            assert np.array_equal(seen[OBSERVATION], guest.buffers.observations[OBSERVATION][0])
            assert np.array_equal(masks, guest.buffers.masks[0])
    named = [each.named(each.buffers.observations[OBSERVATION][0]) for each in batches]
    assert np.array_equal(named[0]["towers"], named[1]["towers"])
    assert (
        named[0]["planes"]["own_count"].sum()
        == (named[1]["units"]["enemy"] == 0)[named[1]["units"]["hitpoint_steps"] > 0].sum()
    )


def test_the_first_pretrained_policy_plays_the_same_games_in_both_ids():
    options = {"max_decisions": 120}
    old, new = (
        play(agent, env, episodes=2, opponent="heuristic", options=options)
        for agent, env in (("pretrained", PLANES), ("pretrained_v0", ENV))
    )
    assert old.returns.any() and np.array_equal(old.returns, new.returns)


def test_a_fork_presses_the_ability_that_it_shows():
    deck = "Archer Queen,Skeleton King,Giant,Archers,Minions,Zap,Cannon,Fireball"
    scene, pressed = [(0, "Archer Queen", 3.5, 12), (0, "Skeleton King", 14.5, 12)], []
    batch = staged(scene, env=ENV, deck=deck)
    fork = make_batch(ENV, 1, deck=deck)
    for seed in range(16):
        fork.copy_slots(batch, np.array([0]), 0, np.array([seed]))
        button = view_of(fork).abilities.index("Skeleton King")
        if mask_of(fork)[FIRST_ABILITY + button]:
            fork.step(np.array([[FIRST_ABILITY + button, 0]]))
            pressed.append(view_of(fork).elixir)
    # His costs 2, and hers 1.
    assert 0 < len(pressed) < 16 and all(8 < elixir < 8.5 for elixir in pressed)


def test_the_pretrained_policy_beats_the_heuristic_with_decks_that_it_never_held():
    options = {"deck": "random"}
    assert play("pretrained", ENV, episodes=8, opponent="heuristic", options=options).win_rate > 0.5
