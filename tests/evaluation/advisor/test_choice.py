"""Advice between fights, and a deck against a fight."""

import pytest
from _sparring_native import slay

from envs.errors import SparringError
from envs.slay.content import CHARACTERS
from envs.slay.positions import make_position
from evaluation.advise import advise
from evaluation.advisor.advisor import Advisor

QUICK, SOME = 0.001, 0.05
OFFERS = {
    "cards": {"cards": ["Apotheosis", "Finesse", "Blind"]},
    "path": {"paths": ["fight ? campfire", "elite campfire", "shop"]},
    "shop": {"shop": {"Apotheosis": 160, "Vajra": 150, "Fire Potion": 50}, "gold": 250},
    "campfire": {"campfire": True, "hp": 30},
    "event": {"event": "Big Fish"},
    "boss relic": {"boss_relics": ["Sozu", "Tiny House", "Empty Cage"]},
    "Neow": {"neow": ["remove a card", "100 gold", "a curse, for a rare relic", "boss relic"]},
    "grid": {"choose": "upgrade"},
}


@pytest.mark.parametrize("character", CHARACTERS)
@pytest.mark.parametrize("offer", OFFERS)
def test_each_offer_is_rated_best_first_with_an_interval(offer, character):
    position = make_position(character=character, ascension=15, **OFFERS[offer])
    advice = advise(position, budget=QUICK)
    chances = [each.win_chance for each in advice.choices]
    assert len(chances) > 1 and chances == sorted(chances, reverse=True)
    assert set(position.actions) <= {action for each in advice.choices for action in each.actions}
    for each in advice.choices:
        assert 0 < each.ci95[0] < each.win_chance < each.ci95[1] < 1
        assert each.tied == (each is not advice.best and each.behind_ci95[0] <= 0)
        run = position.run
        for action in each.actions:
            run.apply(action)
    assert ("cannot be told apart" in advice.verdict) == any(each.tied for each in advice.choices)


def test_two_ways_that_are_the_same_cannot_be_told_apart():
    advice = advise({"ascension": 20, "floor": 12, "paths": ["fight ?", "fight ?"]}, budget=SOME)
    assert advice.choices[1].tied and "cannot be told apart" in advice.verdict


def test_a_dying_hero_is_told_to_avoid_the_elite():
    keys = {"ascension": 10, "floor": 11, "hp": 6, "paths": ["elite campfire", "campfire campfire"]}
    keys["deck"] = ["Strike x4", "Defend x4", "Bash+", "Carnage+", "Inflame+", "Shrug It Off x2"]
    rest, elite = advise(keys, budget=SOME).choices
    assert rest.choice.startswith("Path 2") and not elite.tied
    assert elite.win_chance < rest.win_chance / 3


def test_a_choice_that_kills_has_no_chance():
    for budget in (QUICK, SOME):
        leave, reach = advise({"event": "Scrap Ooze", "hp": 2}, budget=budget).choices
        assert reach.win_chance < 0.001 < leave.win_chance and not reach.tied


def test_a_card_shows_what_it_does_to_the_elites_and_the_boss():
    keys = {"floor": 5, "boss": "Slime Boss", "cards": ["Bludgeon+", "Clash"], "ascension": 15}
    advice = advise(keys, budget=0.08)
    fights = next(each.fights for each in advice.choices if "Bludgeon" in each.choice)
    names = ["Gremlin Nob", "Lagavulin", "Three Sentries", "Slime Boss"]
    assert (
        [each.encounter for each in fights] == [each.encounter for each in advice.fights] == names
    )
    assert fights[0].change.hp_loss_ci95[1] < -5 and fights[-1].change.damage_ci95[0] > 0
    assert "Skip" in [each.choice for each in advice.choices]


def test_a_boss_s_reward_is_tried_against_the_next_act():
    advice = advise({"floor": 16, "cards": ["Offering", "Reaper"]}, budget=QUICK)
    assert {"Book of Stabbing", "The Champ"} < {each.encounter for each in advice.fights}


def test_a_campfire_and_a_shop_name_their_cards():
    deck = ["Strike+ x5", "Defend+ x4", "Bash", "Regret"]
    choices = advise({"campfire": True, "deck": deck}, budget=QUICK).choices
    assert {each.choice for each in choices} == {"Rest", "Upgrade Bash"}
    best = advise({"shop": {"remove": 75}, "deck": deck, "ascension": 15}, budget=QUICK).best
    assert best.choice == "Remove Regret for 75 gold"


def test_a_map_s_rooms_are_told_by_their_sides_and_what_follows():
    ways = ["fight elite campfire", "? shop fight", "fight fight E*"]
    run = make_position(floor=5, paths=ways).run
    assert {each.choice for each in advise(run, budget=QUICK).choices} == {
        "Left: fight, then elite, then campfire",
        "Middle: unknown, then shop, then fight",
        "Right: fight, then fight, then burning elite",
    }


def test_a_path_to_a_shop_tells_nothing_of_its_wares():
    choices = advise({"paths": ["shop", "fight"], "gold": 900}, budget=QUICK).choices
    assert all(len(each.actions) == len(each.steps) == 1 for each in choices)


def test_the_seed_of_the_run_changes_nothing_and_the_advisor_s_does():
    run = make_position(ascension=20, final_act=4, floor=15, cards=["Anger", "Flex"]).run
    twin = run.copy()
    twin.resample(9)
    advice = advise(run, budget=0.01)
    assert advice == advise(twin, budget=0.01) != advise(run, budget=0.01, seed=1)
    assert "imagined futures" in advice.notes[1]
    assert "killing the Heart" in advice.notes[0]


def test_a_deck_with_nothing_on_offer_gets_its_chance_and_its_fights():
    advice = advise({"floor": 3}, budget=QUICK)
    assert advice.kind == "outlook" and len(advice.choices) == 1 and len(advice.fights) == 4
    best = advise({"floor": 13}, budget=SOME).best
    assert 0 < best.ci95[0] < best.win_chance < best.ci95[1] < 1


def test_a_run_whose_futures_are_all_lost_gets_no_generous_interval():
    keys = {"ascension": 20, "floor": 30, "campfire": True}
    assert advise(keys, budget=SOME).best.ci95[1] < 0.1


def test_a_potion_is_no_rival_to_a_card_nor_to_itself():
    run = slay.Run(3, 0)
    while not (run.screen == "rewards" and run.offer()["potions"]):
        run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())
    run.set_hero({"potions": [run.offer()["potions"][0], "SmokeBomb", "SmokeBomb"]})
    cards = advise(run, budget=QUICK)
    assert all(each.choice.startswith(("Add", "Skip")) for each in cards.choices)
    run.apply("card 0 0")
    swap, leave = sorted((each.choice for each in advise(run, budget=QUICK).choices), reverse=True)
    assert swap.endswith("in place of Smoke Bomb") and leave == "Leave"


def test_progress_rises_to_the_end_and_may_stop_the_work():
    advisor, shares = Advisor(), []
    turn = make_position(hand=["Bash", "Strike", "Defend"], monsters=["nob"])
    for position in (turn, make_position(**OFFERS["cards"]), make_position(encounter="Cultist")):
        shares.clear()
        advisor.advise(position, 0.02, progress=shares.append)
        assert shares == sorted(shares) and shares[-1] == pytest.approx(1)
        with pytest.raises(ZeroDivisionError):
            advisor.advise(position, 0.02, progress=lambda share: 1 / 0)


def test_a_fight_with_a_known_end_has_it():
    lost = advise({"deck": ["Wound x9"], "hp": 30, "encounter": "Cultist"}, budget=0.05).fights[0]
    assert (lost.fights, lost.win_rate, lost.hp_loss, lost.damage) == (10, 0, 30, 0)
    assert lost.ci95 == pytest.approx((0, 0.2775), abs=1e-3)  # Wilson's, for 0 of 10.
    keys = {"deck": ["Bludgeon+ x5"], "hp": 30, "encounter": "Cultist"}
    won = advise(keys, budget=0.05).fights[0]
    # The first turn it chants, and the second Bludgeon kills it. Burning Blood then heals 6.
    assert (won.win_rate, won.hp_loss, set(won.hp_after)) == (1, 0, {36})


def test_a_comparison_tests_hp_where_both_decks_always_win():
    starter = {"encounter": "Jaw Worm", "ascension": 10}
    advice = advise(starter, compare={"deck": ["Bludgeon+ x5"], "relics": ["Akabeko"]}, budget=0.05)
    best, other = advice.choices
    assert (best.choice, best.win_chance, other.win_chance) == ("the other deck", 1, 1)
    assert other.fights[0].change.hp_loss_ci95[0] > 0 and not other.tied
    assert "HP more" in advice.verdict and "cannot be told apart in wins" in advice.verdict
    assert advise(starter, compare=starter, budget=0.02).choices[1].tied


def test_a_comparison_says_what_the_other_deck_leaves_out_and_assumes():
    rival = {"deck": ["Strike x5", "hermit:Dive"]}
    found = advise({"encounter": "Cultist", "ascension": 9}, compare=rival, budget=QUICK).as_dict()
    assert "hermit:Dive" in found["left_out"][0]
    assert "in the other deck, ascension: 0" in found["defaults"]


@pytest.mark.parametrize(
    ("source", "keywords", "words"),
    [
        ({}, {"budget": 0}, "budget is 0"),
        ({}, {"budget": float("nan")}, "budget is nan"),
        ({}, {"budget": "much"}, "Use a number"),
        ({}, {"seed": -1}, "seed"),
        ({}, {"number": 2}, "only for a run"),
        ({"campfire": True}, {"compare": "heuristic"}, "a deck against a fight"),
        ({"encounter": "nob"}, {"compare": "random"}, "evaluate --fight"),
        ({"encounter": "nob"}, {"compare": "search+budget=x"}, "cannot fight with"),
        ({"encounter": "nob"}, {"compare": {"encounter": "Hexaghost"}}, "the same fight"),
    ],
)
def test_bad_arguments_are_named(source, keywords, words):
    with pytest.raises(SparringError, match=words):
        advise(source, **keywords)
