"""A person's game, followed through CommunicationMod's messages."""

import copy
import random

import pytest
from _sparring_native import slay_live

from envs.errors import SparringError
from envs.slay.content import CHARACTERS
from envs.slay.positions import Follower, read_position
from tests.evaluation.live.playing import fight_with, game_at, message_at, new_bot, on_map, tell


@pytest.mark.parametrize("character", CHARACTERS)
def test_a_quick_players_run_is_followed_with_no_move_reported(character):
    game = game_at(on_map(2, character=character, hp=400, max_hp=400), seed=2)
    person, follower, chance, alike = new_bot(), Follower(), random.Random(0), []
    seen_floor = 0
    while (run := game.session.run).floor < 9:
        is_missed = run.screen == "combat" and run.floor == seen_floor and chance.random() < 0.3
        position = None if is_missed else follower.read(game.message)
        if position and position.kind == "fight":
            assert position.run.fight_state().get("stance") == run.fight_state().get("stance")
            seen_floor = run.floor
            alike.append(slay_live.observation(position.run) == slay_live.observation(run))
        elif position:
            assert position.run.screen == run.screen and position.actions
        game.send(tell(person, game.message).command)
    assert len(alike) > 20 and sum(alike) > 0.85 * len(alike)


def test_calm_is_remembered_while_the_map_is_open():
    game, follower = fight_with(["Vigilance"] * 8, "watcher"), Follower()
    follower.read(game.message)
    game.send("play 2")
    assert follower.read(game.message).run.fight_state()["stance"] == "Calm"
    with_map = copy.deepcopy(game.message)
    with_map["game_state"]["screen_type"] = "MAP"
    assert follower.read(with_map) is None
    assert follower.read(game.message).run.fight_state()["stance"] == "Calm"
    assert "stance" in read_position(game.message).caveats()


def test_states_that_differ_only_in_secrets_are_one_position():
    message = message_at("combat", deck=["Bash", "Anger", "Flex", "Clash", "Havoc"] * 3)
    other = copy.deepcopy(message)
    other["game_state"]["seed"] += 1
    other["game_state"]["combat_state"]["draw_pile"].reverse()
    assert read_position(other) == read_position(message) == read_position(message["game_state"])


def test_a_mods_card_is_named_for_as_long_as_it_is_there():
    message, follower = message_at("combat"), Follower()
    modded = copy.deepcopy(message)
    modded["game_state"]["deck"][0]["id"] = "mod:Dive"
    assert ["mod:Dive" in follower.read(each).caveats() for each in (modded, modded, message)] == [
        True,
        True,
        False,
    ]


def test_a_broken_message_is_refused_and_the_next_is_read():
    message, follower = message_at("rest"), Follower()
    for broken in ("{", "[]", {"game_state": message["game_state"] | {"class": "HERMIT"}}):
        with pytest.raises(SparringError):
            follower.read(broken)
    assert follower.read({"in_game": False}) is None
    assert "rest" in follower.read(message).actions


def test_a_key_is_noticed_where_the_mod_reports_none():
    message, follower = message_at("rest"), Follower()
    state = message["game_state"]
    del state["keys"]
    assert follower.read(message).final_act == 3
    state["choice_list"].remove("recall")
    state["floor"] += 2
    position = follower.read(message)
    assert (position.run.state()["keys"], position.final_act) == ("R", 4)
