"""The server has the mod's traps, so that a bot that passes it has met them."""

import pytest

from harnesses.slay.server.game import MENU, Game
from tests.evaluation.live.playing import (
    advance,
    decide,
    fight_of,
    fight_with,
    game_at,
    new_bot,
    on_map,
    play_out,
    play_until,
    screen_of,
    watching_bot,
)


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


@pytest.mark.parametrize(
    ("word", "played", "relic"),
    [
        ("silent", "THE_SILENT", "Ring of the Snake"),
        ("THE_SILENT", "THE_SILENT", "Ring of the Snake"),
        ("Defect", "DEFECT", "Cracked Core"),
        ("watcher", "WATCHER", "PureWater"),
    ],
)
def test_a_run_starts_as_the_character_that_is_named(word, played, relic):
    state = Game().send(f"start {word}")["game_state"]
    assert (state["class"], state["relics"][0]["id"]) == (played, relic)


def meeting(encounter, deck, relics=()):
    """A game for each seed that has this fight in Act 1."""
    for seed in range(200):
        run = on_map(seed)
        while run.act == 1 and not (run.screen == "combat" and run.encounter == encounter):
            if run.screen == "map":
                run.set_hero({"deck": deck, "hp": 900, "max_hp": 900, "potions": [None] * 3})
                run.set_hero({"relics": [[relic, 0] for relic in relics]})
            run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())
        if run.act == 1:
            yield game_at(run)


def listed(game, key="id"):
    return [monster.get(key) for monster in fight_of(game)["monsters"]]


def strike_until_it_splits(game, place):
    """Returns the monster as it was listed once its split was triggered."""
    while (slime := fight_of(game)["monsters"][place])["current_hp"] > slime["max_hp"] // 2:
        game.send(f"play 1 {place}" if "play" in game.message["available_commands"] else "end")
    game.send("end")
    return slime


def test_a_split_slimes_body_is_listed_where_it_stood():
    game = next(meeting("Slime Boss", ["Swift Strike"] * 5))
    boss = strike_until_it_splits(game, 0)
    assert (boss["move_id"], boss["last_move_id"]) == (3, 3) and boss["second_last_move_id"] != 3
    assert listed(game) == ["SpikeSlime_L", "SlimeBoss", "AcidSlime_L"]
    strike_until_it_splits(game, 2)
    # As in a recording of the real game.
    order = ["SpikeSlime_L", "AcidSlime_M", "SlimeBoss", "AcidSlime_L", "AcidSlime_M"]
    assert listed(game) == order and listed(game, "second_last_move_id")[2:4] == [3, 3]
    play_until(game, new_bot(), lambda game: screen_of(game) != "NONE")


@pytest.mark.parametrize("relics", [[], ["Runic Dome"]])
def test_each_turn_that_gremlin_wizard_charges_is_in_its_history(relics):
    gangs = meeting("Gremlin Gang", ["Wound"] * 5, relics)
    game = next(game for game in gangs if "GremlinWizard" in listed(game))
    place, history, matches = listed(game).index("GremlinWizard"), [], []
    bot = watching_bot(game, matches)
    for turn in range(1, 9):
        history.append(listed(game, "last_move_id")[place])
        play_until(game, bot, lambda game, turn=turn: fight_of(game)["turn"] > turn)
    charge, blast = 2, 1
    assert history == [None, charge, charge, blast, charge, charge, charge, blast] and all(matches)


def test_stolen_gold_is_listed_first_and_taken_with_the_rest():
    game = next(meeting("Looter", ["Bludgeon+1"] * 5))
    game.send("end")
    play_until(game, new_bot(), lambda game: screen_of(game) == "COMBAT_REWARD")
    state = game.message["game_state"]
    stolen, gold = state["screen_state"]["rewards"][:2]
    assert (stolen["reward_type"], gold["reward_type"]) == ("STOLEN_GOLD", "GOLD")
    assert stolen["gold"] in (15, 30)
    play_until(game, new_bot(), lambda game: screen_of(game) == "MAP")
    assert game.message["game_state"]["gold"] == state["gold"] + stolen["gold"] + gold["gold"]


def test_the_serpent_pays_after_one_more_page():
    run = on_map(gold=0)
    run.meet_event("Liars Game")
    game = game_at(run)
    state = game.send("choose 0")["game_state"]
    assert (state["choice_list"], state["gold"]) == (["continue"], 0)
    play_until(game, new_bot(), lambda game: screen_of(game) == "MAP")
    assert game.message["game_state"]["gold"] == 175


def test_pen_nib_has_the_amount_one_and_the_doll_counts_curses():
    run = on_map(deck=["Strike_R", "Injury", "Clumsy"])
    run.set_hero({"relics": [["Pen Nib", 9], ["Du-Vu Doll", 0]]})
    game, matches = game_at(advance(run, lambda run: run.screen == "combat")), []
    powers = {power["id"]: power["amount"] for power in fight_of(game)["player"]["powers"]}
    assert powers == {"Pen Nib": 1, "Strength": 2}
    assert [relic["counter"] for relic in game.message["game_state"]["relics"]] == [9, 2]
    decide(watching_bot(game, matches), game.message)
    assert matches == [True]


def test_orbs_are_listed_as_in_a_recording():
    empty = {"passive_amount": 0, "name": "Orb Slot", "evoke_amount": 0}
    orb = {"passive_amount": 3, "name": "Lightning", "id": "Lightning", "evoke_amount": 8}
    assert fight_of(fight_with(["Zap"], "defect"))["player"]["orbs"] == [orb, empty, empty]


def test_a_scry_lists_the_top_card_first_and_waits_to_be_confirmed():
    game = fight_with(["ThirdEye"] * 20, "watcher")
    hand = [card["id"] for card in fight_of(game)["hand"]]
    state = game.send(f"play {hand.index('ThirdEye') + 1}")["game_state"]
    top = fight_of(game)["draw_pile"][:-4:-1]
    assert (state["current_action"], state["screen_state"]["cards"]) == ("ScryAction", top)
    for command in ("choose 0", "choose 1", "choose 2", "choose 0"):
        assert game.send(command)["game_state"]["screen_type"] == "GRID"
    game.send("confirm")
    assert fight_of(game)["draw_pile"][-1] == top[0] and len(fight_of(game)["discard_pile"]) == 3
