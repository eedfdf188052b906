"""Whole runs, and every kind of screen, against the server."""

import json
import random

import pytest
from _sparring_native import slay, slay_live

import evaluation
from envs.slay.content import table
from evaluation.live.rehearse import FAULTS, Tally, rehearse, speaker_of
from evaluation.live.slay.agents import load_agent
from evaluation.live.slay.command import Settings
from harnesses.slay.mirror import Need
from harnesses.slay.server.game import Game
from tests.evaluation.live.playing import (
    CHEAP,
    advance,
    bot_that,
    game_at,
    library,
    motley,
    new_bot,
    on_map,
    play_out,
    play_until,
    screen_of,
    watching_bot,
)


def assert_clean(tally):
    assert (tally.invalid, tally.fallbacks, tally.loops) == (0, 0, 0)


def test_runs_over_the_protocol_end_as_they_do_in_process():
    report = rehearse(CHEAP, 2)
    assert [report[fault] for fault in FAULTS] == [0, 0, 0]
    assert report["same_floor"] == 2 and report["mean_floor"] > 16


def test_the_shipped_policies_play_a_run_under_python_37(python37):
    report = rehearse(Settings(combat="pretrained"), 1, python=python37, started=1)
    assert [report[fault] for fault in FAULTS] == [0, 0, 0]
    assert report["mean_floor"] >= 16


def test_the_search_plays_a_run_under_python_37(python37):
    settings = Settings(combat="search+budget=8", ascension=20, final_act=4, seconds=600)
    report = rehearse(settings, 1, python=python37, started=1)
    assert [report[fault] for fault in FAULTS] == [0, 0, 0]


def test_with_no_network_the_search_still_keeps_more_hp_than_the_heuristic():
    def hp_left(choose):
        def in_fights(mirror):
            return choose(mirror) if run.screen == "combat" else mirror.heuristic_action()

        game = game_at(run := on_map(3, hp=900, max_hp=900))
        play_until(game, bot_that(in_fights), lambda game: run.floor > 16)
        return run.state()["hp"]

    searched = hp_left(lambda mirror: mirror.search_action(200, 600))
    assert searched > hp_left(lambda mirror: mirror.heuristic_action())


def test_from_the_messages_alone_it_looks_ahead_as_the_env_does_from_the_true_run():
    name, game, agreed = "search+budget=8", game_at(motley(4, 0)), {}
    in_process = evaluation.load_agent(name, env="slay/Combat-v2")._look_ahead("ironclad")
    live = load_agent(Need.MACRO, name, "ironclad", library(), 600)

    def compare(mirror):
        run = game.session.run
        if run.screen != "combat" and mirror.observation().tobytes() == slay_live.observation(run):
            best = in_process.prospects([run])[0][0]
            agreed.setdefault(run.screen, []).append(live(mirror) == best.action)
        return mirror.heuristic_action()

    play_until(game, bot_that(compare), lambda game: game.session.run.floor > 40, most=3000)
    assert len(agreed) >= 6, agreed
    every = [each for answers in agreed.values() for each in answers]
    assert sum(every) > 0.9 * len(every), agreed


def test_when_asked_it_finds_the_burning_elite_and_takes_all_three_keys():
    seed = 2**64 - 77  # The mod sends it as a negative number.
    game, matches, tally = game_at(motley(seed, 0, final_act=4), seed=seed), [], Tally()
    assert_clean(play_out(game, speaker_of(watching_bot(game, matches, final_act=4), tally)))
    assert_clean(tally)
    assert game.session.run.encounter == "The Heart" and sum(matches) > 0.9 * len(matches)


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_two_hundred_runs_lose_no_strength(python37):
    report = rehearse(Settings(combat="heuristic"), 200, python=python37, started=10)
    assert [report[fault] for fault in FAULTS] == [0, 0, 0]
    assert report["ci95"][0] <= 0 <= report["ci95"][1]


@pytest.mark.parametrize(
    ("seed", "ascension", "relics"),
    [(2, 20, ["Snecko Eye", "Toolbox"]), (3, 0, ["Runic Dome", "Nilry's Codex", "Gambling Chip"])],
)
def test_the_rebuilt_observation_is_the_true_one(seed, ascension, relics):
    game, matches, tally = game_at(motley(seed, ascension, relics), ascension), [], Tally()
    assert_clean(play_out(game, speaker_of(watching_bot(game, matches), tally)))
    assert_clean(tally)
    # What Havoc and its like played can go unseen.
    assert len(matches) > 200 and sum(matches) > 0.95 * len(matches)


def test_a_bot_that_is_restarted_all_the_time_still_finishes_the_run():
    game, chance, tally = game_at(motley(4, 10), 10, old_release=True), random.Random(0), Tally()
    speakers = [speaker_of(new_bot(), tally)]

    def speak(line):
        if chance.random() < 0.4:
            speakers[0] = speaker_of(new_bot(), tally)
        return speakers[0](line)

    assert_clean(play_out(game, speak))
    assert_clean(tally)
    assert game.session.run.act == 3


def test_a_run_with_the_keys_is_played_through_act_4():
    run = advance(motley(1, 0, final_act=4), lambda run: run.act == 4 or run.screen == "over")
    game, matches, tally = game_at(run), [], Tally()
    assert_clean(play_out(game, speaker_of(watching_bot(game, matches), tally)))
    assert_clean(tally)
    assert game.session.run.encounter == "The Heart" and sum(matches) > 0.9 * len(matches)


@pytest.mark.parametrize("event", sorted(set(table("events")) - {"Neow Event"}))
def test_every_event_is_seen_as_training_sees_it(event):
    deck = ["Strike_R", "Bash+1", "Defend_R", "Inflame", "Anger", "Regret"]
    relics = ["Vajra", "Blood Vial", "Golden Idol", "Red Mask"][: 1 + len(event) % 4]
    run = on_map(relics=relics, deck=deck, gold=300, potions=["Fire Potion", "BloodPotion"])
    advance(run, lambda run: run.floor == 1 and run.screen == "map").meet_event(event)
    game, matches = Game(), []
    game.resume(run, fresh=True)
    play_until(
        game,
        watching_bot(game, matches),
        lambda game: game.over or screen_of(game) in ("MAP", "NONE"),
    )
    assert all(matches)


@pytest.mark.parametrize(
    ("event", "relics", "option", "shown"),
    [
        ("Vampires", [], 1, "Accept"),
        ("Vampires", ["Blood Vial"], 0, "Give the vial"),
        ("Knowing Skull", [], 0, "Riches"),
        ("Tomb of Lord Red Mask", [], 1, "Offer gold"),
        ("Tomb of Lord Red Mask", ["Red Mask"], 2, "Leave"),
    ],
)
def test_an_option_is_found_by_its_place_in_any_language(event, relics, option, shown):
    run = on_map(relics=relics)
    run.meet_event(event)
    action = sum(each["enabled"] for each in run.event_options()[:option])
    message = game_at(run).message
    state = message["game_state"]
    labels = state["choice_list"]
    state["choice_list"] = ["?"] * len(labels)
    for each in state["screen_state"]["options"]:
        each["text"] = each["label"] = "\u9009\u9879"
    bot = bot_that(lambda _: action)
    assert bot.on_line(json.dumps(message))[1].command == f"choose {labels.index(shown.lower())}"


@pytest.mark.parametrize("two_options", [False, True])
def test_neows_offers_are_read_from_their_wording(two_options):
    for seed in range(1 if two_options else 60):
        ascension = 20 * (seed % 2)
        game, matches = (
            game_at(slay.Run(seed, ascension, two_option_neow=two_options), ascension),
            [],
        )
        watching_bot(game, matches).on_line(json.dumps(game.message))
        assert matches == [True], game.session.run.offer()


@pytest.mark.parametrize("relic", ["Orrery", "Cauldron", "DollysMirror"])
@pytest.mark.parametrize("old_release", [False, True])
def test_a_purchase_that_opens_a_screen_is_seen_through(relic, old_release):
    def shop_with_it(seed):
        run = advance(on_map(seed, gold=900), lambda run: run.screen == "shop" or run.act > 1)
        return run if run.screen == "shop" and run.offer()["relics"][2][0] == relic else None

    run = next(filter(None, map(shop_with_it, range(500))))
    run.apply("buy_relic 2")
    play_until(
        game_at(run, old_release=old_release), new_bot(), lambda game: screen_of(game) == "MAP"
    )
