"""That each game's picture and action names tell the truth. test_contract.py has the rest."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

from envs.orbit import schema
from envs.pictures.palette import seat_colour
from envs.registry import make_batch
from envs.slay.content import card_name
from envs.sources import open_batch
from tests.envs.toys import seeds_from


def started(env_id, seed=0, opener=make_batch, **options):
    batch = opener(env_id, 1, **options)
    batch.reset(seeds=seeds_from(seed, 1))
    return batch


def words(picture):
    return [shape[3] for shape in picture.shapes if shape[0] == "text"]


def fight(**setup):
    env = gym.make("slay/Combat-v2", fight={"encounter": "Jaw Worm", **setup})
    env.reset(seed=0)
    return env


def test_a_fight_shows_both_sides_and_what_the_hero_has():
    env = fight(deck=["Bash+", "Defend"], hp=33, potions=["Fire Potion"], relics=["Anchor"])
    shown = set(words(env.batch.picture(0)))
    # A Jaw Worm opens with an attack of 11, and an Anchor gives 10 block.
    assert {"Jaw Worm (0)", "Attack 11", "11 incoming, 1 unblocked", "33/80", "Anchor"} <= shown
    assert {"Bash+", "10 damage", "Defend", "5 block", "Fire Potion"} <= shown
    names = {env.batch.action_name(0, 0, a): a for a in np.flatnonzero(env.action_masks())}
    assert {"Play Defend", "End turn", "Use Fire Potion on Jaw Worm (0)"} <= names.keys()
    env.step(names["Play Bash+ on Jaw Worm (0)"])
    assert "Vulnerable 3" in words(env.batch.picture(0))


def test_nothing_is_incoming_once_the_fight_is_won():
    env = fight(deck=["Bludgeon+", "Burn"], relics=["Akabeko"])
    names = {env.batch.action_name(0, 0, a): a for a in np.flatnonzero(env.action_masks())}
    assert "13 incoming, 13 unblocked" in words(env.batch.picture(0))
    assert env.step(names["Play Bludgeon+ on Jaw Worm (0)"])[2]
    assert "incoming" not in " ".join(words(env.batch.picture(0)))


def test_runic_dome_hides_the_intent():
    shown = " ".join(words(fight(relics=["Runic Dome"]).batch.picture(0)))
    assert "Unknown" in shown and "Attack" not in shown and "incoming" not in shown


def test_every_screen_of_a_run_shows_each_of_its_choices():
    batch, screens = started("slay/Run-v4", 3), set()
    while not batch.buffers.ended[0]:
        screens.add(batch.run(0).screen)
        shown = " ".join(words(batch.picture(0)))
        for action in range(np.unpackbits(batch.buffers.masks).sum()):
            name = batch.action_name(0, 0, action).removeprefix("Add ").removeprefix("Buy ")
            name = name.partition(" ")[2] if batch.run(0).screen == "grid" else name
            assert name.partition(" to the deck")[0].partition(" for ")[0].lower() in shown.lower()
        batch.step(batch.agent_actions("heuristic"))
    assert screens >= {"map", "event", "rewards", "shop", "rest", "grid", "chest"}
    assert batch.render(0) in words(batch.picture(0))


def test_match_and_keep_shows_only_the_cards_that_have_been_turned_over():
    def boards():
        for seed in range(40):
            batch = started("slay/Run-v4", seed, combat="heuristic")
            while not batch.buffers.ended[0]:
                run = batch.run(0)
                if run.screen == "event" and (cards := run.offer().get("cards")):
                    yield cards, run.seen_cards(), words(batch.picture(0))
                batch.step(batch.agent_actions("heuristic"))

    (_, _, before), (cards, seen, after) = itertools.islice(boards(), 2)
    assert before.count("?") - after.count("?") == len(seen) == 2
    assert {card_name(cards[at]).split()[0] for at in seen} <= {*" ".join(after).split()}


@pytest.mark.parametrize("seat", range(4))
def test_a_launch_is_named_by_kaggles_ids_from_every_seat(seat):
    batch = started("orbit/FourPlayer-v0")
    seen = schema.decode_observation(batch.buffers.observations["observation"][0, seat])
    choice = seen["choices"][0]
    actions = np.zeros((1, 4, schema.PLANETS), np.int64)
    assert batch.action_name(0, seat, actions[0, seat]) == "Hold"
    actions[0, seat, choice["source"]] = choice["order"]
    name, game = batch.action_name(0, seat, actions[0, seat]), batch.game(0)
    batch.step(actions)
    ((_, _, _, _, angle, source, ships),) = batch.game(0).observation()["fleets"]
    moves = [[[source, angle, ships]] * (each == seat) for each in range(4)]
    while not (landings := game.step(moves).landings):
        moves = [[]] * 4
    assert name == f"Send {ships} from #{source} to #{landings[0].place}"


def test_a_tank_is_drawn_where_it_stands_with_north_up():
    batch = started("tank/Duel-v0")
    pixels = batch.picture(0).pixels()
    for seat, (_, _, x, y, *_) in enumerate(batch._core.position(0)[0]):
        colour = list(bytes.fromhex(seat_colour(seat)[1:]))
        rows, columns = np.nonzero((pixels[:, :600] == colour).all(axis=2))
        # 800 by 600 at 0.72 pixels a unit, in the middle of a square of 600.
        where = np.median(columns), np.median(rows)
        assert where == pytest.approx((12 + 0.72 * x, 516 - 0.72 * y), abs=14)
    assert batch.action_name(0, 0, [1, 0, 0]) == "Drive toward left, aim head on, hold fire"
    assert batch.action_name(0, 0, [1, 0, 4]) == "Illegal: 1, 0, 4"
    assert batch.action_name(0, 0, batch.agent_actions("walls")[0, 0]) == "As walls plays"


def test_a_new_realm_shows_its_settler_and_warrior_and_its_fog():
    batch = started("civ/FivePlayer-v0")
    shown = words(batch.picture(0))
    assert shown.count("P") == shown.count("W") == 5 and "Turn 1 of 200" in shown
    whole, fogged = (batch.picture(0, you).pixels()[:550, :600] for you in (None, 0))
    assert (fogged <= whole).all() and 0.5 < (fogged < whole).any(axis=2).mean() < 0.7


@pytest.mark.parametrize("env_id", ["civ/Duel-v0", "orbit/Duel-v0", "tank/Duel-v0"])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_callers_seat_is_marked_and_the_winner_named(env_id, seed):
    short = {} if env_id.startswith("tank") else {"max_turns": 60}
    batch = started(env_id, seed, open_batch, options=short)
    assert [text for text in words(batch.picture(0)) if "you" in text] == [f"Seat {seed} (you)"]
    while not batch.buffers.ended[0]:
        assert not any(text.endswith(" won") for text in words(batch.picture(0))[-1:])
        batch.step(batch.agent_actions("spin" if "tank" in env_id else "heuristic"))
    winner = seed if batch.buffers.outcomes[0, 0] > 0 else 1 - seed
    assert words(batch.picture(0))[-1] == f"Seat {winner} won"
