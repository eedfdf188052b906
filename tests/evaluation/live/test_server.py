"""The server has the mod's traps, so that a bot that passes it has met them."""

import pytest

from harnesses.slay.server.game import MENU, Game
from tests.evaluation.live.playing import advance, game_at, on_map, play_out, screen_of


def test_a_seed_comes_back_as_the_real_game_gave_it():
    assert Game().send("start ironclad 0 VERIFY01")["game_state"]["seed"] == 1957307888551


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("proceed", "Invalid command:"),
        ("start ironclad", "Invalid command:"),
        ("play", "Argument missing"),
        ("play x", "Invalid argument"),
        ("play 6 0", "Index 6 out of bounds"),
        ("play 1 9", "Index 9 out of bounds"),
        ("play 1", "Selected card requires"),
        ("potion use 1", "No potion"),
        ("potion use 0", "Argument missing"),
    ],
)
def test_a_bad_command_gets_an_error_and_no_state(command, error):
    run = on_map(deck=["Strike_R"] * 9, potions=["Fire Potion", None, None])
    game = game_at(advance(run, lambda run: run.screen == "combat"))
    reply = game.send(command)
    assert reply["error"].startswith(error) and "game_state" not in reply
    assert game.refused == [command]


def test_a_potion_that_has_no_slot_gets_no_reply_until_a_wait():
    run = on_map(relics=["White Beast Statue"], potions=["Fire Potion"] * 3)
    game = game_at(advance(run, lambda run: run.screen == "rewards"))
    assert game.send("choose potion") is None
    assert not game.send("state")["ready_for_command"]
    assert game.send("wait 1")["ready_for_command"] and game.ignored == ["choose potion"]


def test_steps_can_be_undone():
    game = game_at(advance(on_map(gold=500), lambda run: run.screen == "shop"))
    gold, screens = game.message["game_state"]["gold"], []
    for command in ("choose 0", "choose purge", "choose 0", "cancel", "cancel", "leave", "proceed"):
        assert game.send(command)["game_state"]["gold"] == gold
        screens.append(screen_of(game))
    assert screens == ["SHOP_SCREEN", "GRID", "GRID", "GRID", "SHOP_SCREEN", "SHOP_ROOM", "MAP"]


def test_a_bot_that_goes_round_in_circles_is_caught():
    game = game_at(advance(on_map(), lambda run: run.screen == "shop"))
    tally = play_out(game, lambda _: "choose 0" if screen_of(game) == "SHOP_ROOM" else "leave")
    assert (tally.loops, tally.invalid) == (1, 0)


def test_the_score_screen_leads_to_the_menu():
    game = game_at(on_map(hp=1, deck=["Wound"]))
    assert not play_out(game).won
    assert game.send("proceed") == MENU
