import numpy as np
import pytest

from envs.errors import SparringError
from envs.registry import make_batch
from envs.royale import ENV_ID, ENV_IDS, decode_action, decode_observation, encode_action
from envs.royale.cards import find_card
from envs.royale.engine import engine
from envs.spec import OBSERVATION
from tests.envs.royale.engines import TILE, staged

SCENE = [(0, "Giant", 3.5, 12.5), (1, "Baby Dragon", 14.5, 20.5), (1, "Cannon", 8.5, 22.5)]


def seen(batch, seat):
    return batch.buffers.observations[OBSERVATION][0, seat].copy()


def column(name):
    return engine().ENTITY_FIELDS.index(name)


def test_each_seat_sees_the_scene_from_its_own_side():
    batch = staged(SCENE)
    blue, red = (decode_observation(seen(batch, seat)) for seat in range(2))

    def places(units):
        return [(unit.card, unit.row, unit.column) for unit in units]

    assert places(blue.own) == [("Giant", 12, 3)] and places(red.enemies) == [("Giant", 19, 14)]
    assert places(blue.enemies) == [("Baby Dragon", 20, 14), ("Cannon", 22, 8)]
    assert places(red.own) == [("Cannon", 9, 9), ("Baby Dragon", 11, 3)]
    giant = batch.engine_in(0).unit_hitpoints(find_card("Giant").id, 11)[0][2]
    assert 0 <= blue.own[0].hitpoints - giant < 32
    assert blue.planes["own_siege_hp"][12, 3] == blue.planes["own_ground_hp"][12, 3] > 0
    assert blue.planes["enemy_air_hp"][20, 14] and not blue.planes["enemy_ground_hp"].any()
    assert (blue.elixir, blue.seconds_left, blue.towers) == (10, 175, [[1, 1, 1], [1, 1, 1]])
    assert blue.costs == [find_card(name).elixir for name in blue.hand]


def test_a_damaged_tower_is_on_the_same_side_in_the_planes_and_the_numbers():
    for attacker, x, y in ((0, 3.5, 23), (1, 14.5, 9)):
        batch = staged([(attacker, "Giant", x, y)])
        for _ in range(10):
            batch.step(batch.agent_actions("noop"))
        victim = decode_observation(seen(batch, 1 - attacker))
        (king, left, right), hitpoints = victim.towers[0], victim.planes["own_building_hp"][6]
        assert right < left == king == 1 and hitpoints[14] < hitpoints[3]


def other_hand(state):
    red = state["players"][1]
    red["hand"], red["hand_costs"] = red["hand"][::-1], [9, 9, 9, 9]


def other_deck(state):
    state["players"][1] |= {"deck": list(range(20, 28)), "next_card": 21}


def other_elixir(state):
    state["players"][1]["elixir_milli"] = 1234


def invisible_unit(state):
    row = list(state["entities"][-1])
    changes = {"team": 1, "kind": 0, "x": 5 * TILE, "y": 9 * TILE, "footprint": None}
    for name, value in (changes | {"status_flags": 2}).items():
        row[column(name)] = value
    state["entities"].append(row)


def spell_aimed_at(x):
    def edit(state):
        fireball = find_card("Fireball").id
        state["spells"] = [[1, fireball, 0, 9 * TILE, 27 * TILE, x * TILE, 6 * TILE, 0, 0, 0, 0, 1]]

    return edit


@pytest.mark.parametrize("secret", [other_hand, other_deck, other_elixir, invisible_unit, "aim"])
@pytest.mark.parametrize("env", ENV_IDS)
def test_reds_secrets_change_what_red_sees_and_nothing_for_blue(secret, env):
    edits = (spell_aimed_at(3), spell_aimed_at(14)) if secret == "aim" else (lambda _: None, secret)
    plain, changed = (staged(SCENE, edit, env=env) for edit in edits)
    assert np.array_equal(seen(plain, 0), seen(changed, 0))
    assert not np.array_equal(seen(plain, 1), seen(changed, 1))
    assert plain.agent_actions("heuristic")[0, 0] == changed.agent_actions("heuristic")[0, 0]
    assert plain.battle_in(0, 0) == changed.battle_in(0, 0)


def test_a_real_ghost_is_hidden_until_it_strikes():
    batch, sightings = staged([(1, "Royal Ghost", 3.5, 17)]), []
    for _ in range(24):
        batch.step(batch.agent_actions("noop"))
        blue, red = (decode_observation(seen(batch, seat)) for seat in range(2))
        sightings.append((len(blue.enemies), len(red.own)))
    assert sightings.index((0, 1)) < len(sightings) - 1 - sightings[::-1].index((1, 1))


def test_the_enemys_cards_are_known_once_they_are_played():
    batch = make_batch(ENV_ID, 1, opponent_deck="random")
    batch.reset(seeds=np.array([4]))
    played = []
    for _ in range(200):
        actions, hand = batch.agent_actions("random"), decode_observation(seen(batch, 1)).hand
        if parts := decode_action(actions[0, 1, 0]):
            played.insert(0, hand[parts[0]])
        batch.step(actions)
        assert decode_observation(seen(batch, 0)).enemy_plays == list(dict.fromkeys(played))
    assert len(played) > 8


@pytest.mark.parametrize("seat", [0, 1])
def test_a_card_lands_where_its_action_says(seat):
    batch = staged(deck="Knight,Giant,Musketeer,Wizard,Prince,Golem,PEKKA,Valkyrie")
    name, actions = decode_observation(seen(batch, seat)).hand[2], np.zeros((1, 2), int)
    actions[0, seat] = encode_action(2, 10, 5)
    assert actions[0, seat] == 1 + 2 * 576 + 10 * 18 + 5
    assert batch.action_name(0, seat, actions[0, seat]) == f"{name} at row 10, column 5"
    batch.step(actions)
    (unit,) = decode_observation(seen(batch, seat)).own
    assert (unit.card, unit.row, unit.column) == (name, 10, 5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: encode_action(4, 0, 0), "hand_slot is 4"),
        (lambda: encode_action(0, 0, 18), "from 0 to 17"),
        (lambda: decode_action(2305), "from 0 to 2304"),
        (lambda: decode_observation(np.zeros(5)), "Pass one seat's"),
    ],
)
def test_a_bad_action_or_observation_is_named(call, words):
    with pytest.raises(SparringError, match=words):
        call()
