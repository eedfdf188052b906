"""The protocol's traps, and bad input."""

import copy
import json

import numpy as np
import pytest
from _sparring_native import slay
from hypothesis import given
from hypothesis import strategies as st

from envs.slay.schema import LAYOUT
from harnesses.slay.bot import MAX_RETRIES
from harnesses.slay.mirror import Mirror
from harnesses.slay.server.game import MENU, checked
from tests.evaluation.live.playing import (
    advance,
    bot_that,
    decide,
    game_at,
    library,
    message_at,
    new_bot,
    on_map,
    play_until,
    screen_of,
    tell,
)

SCREENS = ("combat", "map", "event", "rewards", "shop", "rest", "chest", "boss_relic", "grid")


def game_over(victory=False, character="IRONCLAD"):
    message = message_at("map")
    state = {"screen_type": "GAME_OVER", "screen_state": {"victory": victory}, "class": character}
    message["game_state"] |= state
    return message | {"available_commands": ["proceed", "wait", "state"]}


def test_a_run_is_started_once_with_the_seed_and_ascension():
    bot = new_bot(seed="VERIFY01", ascension=7)
    assert [tell(bot, MENU).command for _ in range(2)] == ["start IRONCLAD 7 VERIFY01", None]


def test_a_saved_run_is_never_overwritten():
    assert tell(new_bot(has_saved_run=lambda: True), MENU).command is None
    bot = new_bot(runs=0)
    tell(bot, message_at("map"))
    assert tell(bot, MENU).command is None
    assert tell(bot, message_at("map")).command.startswith("choose")


@pytest.mark.parametrize("victory", [False, True])
def test_after_its_run_the_bot_stays_idle(victory):
    bot = new_bot()
    tell(bot, message_at("map"))
    later = (game_over(victory), MENU, message_at("map"))
    assert [tell(bot, message).command for message in later] == [None] * 3


def test_the_bot_plays_as_many_runs_as_it_is_asked_to():
    bot, run = new_bot(runs=2), message_at("map")
    messages = (MENU, run, game_over(), game_over(), MENU, run, game_over())
    verbs = [(tell(bot, message).command or "").partition(" ")[0] for message in messages]
    assert verbs == ["start", "choose", "proceed", "proceed", "start", "choose", ""]


def test_a_modded_characters_run_is_left_alone_and_not_counted():
    bot, theirs = new_bot(), message_at("combat")
    theirs["game_state"]["class"] = "HERMIT"
    assert "HERMIT" in tell(bot, theirs).why
    assert [tell(bot, each).command for each in (theirs, game_over(character="HERMIT"))] == [
        None
    ] * 2
    assert tell(bot, message_at("map")).command


def test_the_bot_idles_while_the_player_looks_at_the_deck():
    message = message_at("combat") | {"available_commands": ["key", "click", "wait", "state"]}
    message["game_state"] |= {"is_screen_up": True, "screen_name": "MASTER_DECK_VIEW"}
    assert tell(new_bot(), message).command is None


def test_a_debug_intent_gets_one_wait_and_is_then_worked_out():
    fights = (message_at("combat", seed=seed) for seed in range(1, 20))
    drawn = next(each for each in fights if "JawWorm" in str(each))
    undrawn = copy.deepcopy(drawn)
    for monster in undrawn["game_state"]["combat_state"]["monsters"]:
        monster |= {"intent": "DEBUG", "move_adjusted_damage": -1}
    bot = new_bot()
    assert [tell(bot, undrawn).command for _ in range(2)] == [
        "wait 30",
        tell(new_bot(), drawn).command,
    ]
    mirror = Mirror(library())
    for _ in range(2):
        mirror.read(json.dumps(undrawn))
    seen = np.frombuffer(mirror.observation(), LAYOUT)[0]
    monsters = drawn["game_state"]["combat_state"]["monsters"]
    attacks = [max(each["move_adjusted_damage"], 0) * each["move_hits"] for each in monsters]
    assert seen["fight"]["incoming"] == sum(attacks) > 0


def declining_bot():
    return bot_that(lambda mirror: mirror.legal_actions()[-1])


@pytest.mark.parametrize(
    ("screen", "commands"),
    [
        ("shop", ["choose 0", "leave", "proceed"]),
        ("boss_relic", ["choose 0", "skip", "proceed"]),
    ],
)
def test_what_was_declined_is_not_opened_again(screen, commands):
    game = game_at(advance(on_map(), lambda run: run.screen == screen))
    leave = slay.macro.menu(game.session.run).index("leave")
    bot = bot_that(lambda _: leave)
    assert play_until(game, bot, lambda game: screen_of(game) == "MAP") == commands


def test_each_card_reward_is_opened_once_though_skipped_ones_stay_listed():
    run = advance(on_map(relics=["Prayer Wheel", "Sozu"]), lambda run: run.screen == "rewards")
    game = game_at(run)
    sent = play_until(game, declining_bot(), lambda game: screen_of(game) == "MAP")
    assert sent[-5:] == ["choose 0", "skip", "choose 1", "skip", "proceed"]


def test_a_shops_index_counts_only_what_can_be_paid_for():
    game = game_at(advance(on_map(), lambda run: run.screen == "shop"))
    message = copy.deepcopy(game.send("choose 0"))
    state = message["game_state"]
    shop = state["screen_state"]
    for ware in (*shop["cards"], *shop["relics"], *shop["potions"]):
        ware["price"] = 999
    shop["cards"][3]["price"] = shop["relics"][1]["price"] = shop["purge_cost"] = state["gold"] = 60
    state["choice_list"] = ["purge", "the card", "the relic"]
    bots = (bot_that(lambda _, n=n: n) for n in range(3))
    # The engine lists the card, the relic and then the removal.
    assert [tell(bot, message).command for bot in bots] == ["choose 1", "choose 2", "choose 0"]


@pytest.mark.parametrize(("screen", "kept"), [("event", -1), ("rest", 1)])
def test_a_choice_is_counted_in_the_choice_list_where_the_screen_shows_more(screen, kept):
    message = message_at(screen)
    state = message["game_state"]
    state["choice_list"] = [state["choice_list"][kept]]
    answer = decide(declining_bot(), message)
    assert (answer.command, answer.fault) == ("choose 0", "")


def test_a_smoke_bomb_is_waited_out():
    run = advance(
        on_map(hp=1, potions=["SmokeBomb"], deck=["Wound"] * 5), lambda run: run.screen == "combat"
    )
    sent = play_until(game_at(run), new_bot(), lambda game: screen_of(game) == "MAP")
    assert sent[-4:] == ["potion use 0 0", "wait 30", "wait 30", "proceed"]


@pytest.mark.parametrize("screen", SCREENS)
def test_a_game_that_never_moves_on_gets_other_commands_and_then_none(screen):
    bot, message = new_bot(), message_at(screen)
    answers = [tell(bot, message) for _ in range(200)]
    assert answers[-1].command is None and "by hand" in answers[-1].why
    for answer in answers:
        if answer.command:
            checked(answer.command, message)
    assert decide(bot, message_at("combat", seed=2, hp=7)).by == "combat"


def test_a_turn_that_never_repeats_itself_is_still_ended():
    bot, message, verbs = new_bot(), message_at("combat"), []
    while "end" not in verbs and len(verbs) < 1100:
        message["game_state"]["gold"] += 1
        verbs.append(tell(bot, message).command.split()[0])
    assert verbs[-1] == "end" and len(verbs) > 100


@pytest.mark.parametrize("mishap", ["error", "silence"])
def test_a_command_that_failed_is_not_sent_again(mishap):
    bot, message = new_bot(), message_at("combat")
    first = tell(bot, message).command
    error = {"error": "Selected card cannot be played", "ready_for_command": True}
    assert (tell(bot, error) if mishap == "error" else bot.on_silence()).command == "state"
    assert tell(bot, message | {"ready_for_command": False}).command == "wait 1"
    second = tell(bot, message)
    assert second.by == "fallback" and second.command not in (None, first)


@pytest.mark.parametrize(
    "line", ["{", "[]", "null", '{"a": 1}', "[" * 100_000, '{"error": 1}'], ids=range(6)
)
def test_a_broken_line_brings_a_few_requests_for_the_state_and_no_more(line):
    bot = new_bot()
    commands = [bot.on_line(line)[1].command for _ in range(MAX_RETRIES + 2)]
    assert commands == ["state"] * MAX_RETRIES + [None] * 2
    assert tell(bot, message_at("map")).command.startswith("choose")


def test_modded_content_is_told_once_and_played_round():
    bot, message = new_bot(), message_at("combat")
    state = message["game_state"]
    fight = state["combat_state"]
    fight["hand"] = [fight["hand"][0] | {"id": "Mod:Zap", "type": "ATTACK", "has_target": True}]
    fight["monsters"] = [fight["monsters"][0] | {"id": "Mod:Ogre", "current_hp": 1}]
    fight["player"]["powers"] = [{"id": "Mod:Aura", "amount": 1}]
    state["relics"].append({"id": "Mod:Ring", "counter": -1})
    state["potions"][0] |= {"id": "Mod:Tonic", "can_use": True, "can_discard": True}
    answer = tell(bot, message)
    assert (answer.command, answer.by) == ("play 1 0", "combat")
    assert all(
        f"Mod:{name}" in str(answer.notes) for name in ("Zap", "Ogre", "Aura", "Ring", "Tonic")
    )
    assert not tell(bot, message).notes


def test_a_card_that_the_game_calls_unplayable_is_not_played():
    message = message_at("combat")
    for card in message["game_state"]["combat_state"]["hand"]:
        card["is_playable"] = False
    answer = tell(new_bot(combat="search+budget=20"), message)
    assert (answer.command, answer.by) == ("end", "combat")


def test_an_unknown_event_gets_its_last_option_as_a_fallback():
    message = message_at("event")
    message["game_state"]["screen_state"]["event_id"] = "Mod:Oracle"
    answer = tell(new_bot(), message)
    last = len(message["game_state"]["choice_list"]) - 1
    assert (answer.command, answer.by) == (f"choose {last}", "fallback") and "Oracle" in answer.why


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(
    st.sampled_from(SCREENS),
    st.randoms(use_true_random=True),
    st.lists(JUNK, min_size=1, max_size=8),
)
def test_no_message_raises_or_brings_a_command_that_is_not_offered(screen, chance, junk):
    message = message_at(screen)
    offered = {*message["available_commands"]}
    for value in junk:
        holder, key = message, "game_state"
        while (
            isinstance(holder[key], dict | list)
            and holder[key]
            and (holder is message or chance.random() < 0.7)
        ):
            holder = holder[key]
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = value
    answer = decide(new_bot(combat="search+budget=8", macro="pretrained"), message)
    assert answer.command is None or answer.command.split()[0] in offered
