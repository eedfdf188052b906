"""Advice on a turn, against answers that come from the rules."""

import random
from collections import Counter
from itertools import islice

import pytest
from _sparring_native import slay

from envs.slay.content import CHARACTERS
from envs.slay.positions import Position, make_position
from evaluation.advise import advise
from evaluation.advisor.wording import line_words
from tests.evaluation.advisor.puzzles import PUZZLES, WINS, every_line, fits, played, reaches, worm

QUICK = 0.01
#: A turn with more takes the brute-force search too long, and is passed over.
MAX_LINES = 4000
#: Cards whose play has one result, by character.
POOLS = {
    "ironclad": "Strike, Defend, Bash, Flex, Inflame, Body Slam, Twin Strike, Cleave, Iron Wave, "
    "Heavy Blade, Double Tap, Seeing Red, Whirlwind, Thunderclap, Rage, Second Wind, Armaments, "
    "Dual Wield, Disarm, Hemokinesis, Flame Barrier, Combust, Clash",
    "silent": "Strike, Defend, Neutralize, Survivor, Deadly Poison, Catalyst, Bane, Finisher, "
    "Flechettes, Sneaky Strike, Eviscerate, Terror, Burst, Choke, Dagger Spray, Corpse Explosion, "
    "Piercing Wail, Caltrops, After Image, Skewer, Concentrate, Cloak and Dagger",
    "defect": "Strike, Defend, Dualcast, Darkness, Cold Snap, Barrage, Defragment, Multi-Cast, "
    "Recursion, Fusion, TURBO, Double Energy, Claw, Beam Cell, Melter, Glacier, Consume, Blizzard, "
    "Recycle, Hologram, Sunder, Amplify",
    "watcher": "Strike, Defend, Eruption, Vigilance, Miracle, Crescendo, Tranquility, Empty Fist, "
    "Flurry of Blows, Follow-Up, Crush Joints, Sash Whip, Wallop, Fear No Evil, Indignation, Halt, "
    "Wreath of Flame, Pressure Points, Conclude, Bowling Bash, Mental Fortress, Signature Move",
}
POTIONS = ("Fire Potion", "Block Potion", "Energy Potion", "Strength Potion", "Fear Potion")


def test_there_are_puzzles_of_each_kind_for_every_character():
    assert len(PUZZLES) >= 30
    for character in CHARACTERS:
        own = [each for each in PUZZLES if each.keys["character"] == character]
        assert len({each.goal for each in own}) == 2 and any("potions" in each.keys for each in own)


@pytest.mark.parametrize("puzzle", PUZZLES, ids=lambda each: each.name)
def test_it_finds_the_only_line_that_works(puzzle):
    position = puzzle.position()
    run = position.run
    working = [line for line, after in every_line(run) if reaches(puzzle.goal, after)]
    assert working and all(fits(puzzle.answer, played(run, line)[0]) for line in working)

    best = advise(position, budget=QUICK).best
    for seed in range(3):
        labels, after = played(position.world(seed), best.actions)
        assert fits(puzzle.answer, labels) and reaches(puzzle.goal, after)
    assert best.lethal == (puzzle.goal == WINS)


def random_turn(seed, cards):
    """Its keys, with monsters that no turn can kill and a hero whom none can."""
    draw, character = random.Random(seed), CHARACTERS[seed % len(CHARACTERS)]
    hand = [
        card + "+" * draw.randrange(2)
        for card in draw.choices(POOLS[character].split(", "), k=cards)
    ]
    own = {
        "defect": {"orbs": draw.choices(["Frost", "Dark 12", "Plasma"], k=draw.randrange(4))},
        "watcher": {"stance": draw.choice(["Neutral", "Calm", "Wrath"])},
    }
    louse = {"name": "Red Louse", "intent": "Bite", "powers": {"Curl Up": draw.randint(3, 7)}}
    spiker = {"name": "Spiker", "intent": "Cut", "powers": {"Thorns": 3}}
    monsters = draw.choice([[{"name": "Jaw Worm", "intent": "Chomp"}], [louse, louse], [spiker]])
    return own.get(character, {}) | {
        "character": character,
        "hand": hand,
        "energy": draw.randint(2, 4),
        "turn": 2,
        "floor": 36 if monsters == [spiker] else 3,
        "hp": 200,
        "max_hp": 200,
        "potions": draw.choices(POTIONS, k=draw.randrange(2)),
        "draw": ["Strike x5", "Defend x5"],
        "monsters": [each | {"hp": 300, "max_hp": 300} for each in monsters],
    }


def check_against_brute_force(seed, cards, budget):
    """The monsters get just the HP that the best line takes, or the hero just what it leaves."""
    keys = random_turn(seed, cards)
    lines = islice(every_line(make_position(**keys).run), MAX_LINES)
    if len(ends := [after.fight_state() for _, after in lines]) == MAX_LINES:
        return 0
    taken = max(([300 - each["hp"] for each in end["monsters"]] for end in ends), key=min)
    least_lost = 200 - max(end["hp"] for end in ends)
    killable = [each | {"hp": max(hp, 1)} for each, hp in zip(keys["monsters"], taken, strict=True)]
    checked = 0
    for goal, changes in ((WINS, {"monsters": killable}), ("lives", {})):
        position = make_position(**keys | changes | {"hp": least_lost + 1})
        lines = [after for _, after in every_line(position.run)]
        # A win may be put off where a line that lives is as good.
        can_wait = goal == WINS and any(not after.fight_outcome for after in lines)
        if any(reaches(goal, after) for after in lines):
            choices = advise(position, budget=budget).choices
            works = [reaches(goal, played(position.run, each.actions)[1]) for each in choices]
            assert any(works) if can_wait else works[0], (seed, goal, choices[0].choice)
            checked += 1
    return checked


def test_it_wins_or_lives_wherever_a_brute_force_search_does():
    assert sum(check_against_brute_force(seed, 3, QUICK) for seed in range(16)) > 20


def test_lines_that_deal_much_and_die_do_not_crowd_out_those_that_live():
    assert check_against_brute_force(115, 5, QUICK) == 2


@pytest.mark.slow
def test_it_matches_a_brute_force_search_in_many_larger_turns():
    assert sum(check_against_brute_force(seed, 5, 0.02) for seed in range(100, 260)) > 200


def test_it_finds_a_win_of_twelve_plays_among_three_monsters():
    # Four Shivs and three more deal 8 each, and Finisher 6 for each of the eight Attacks before it.
    hand = ["Finisher", "Blade Dance", "Slice", "Blade Dance+", "Accuracy", "Defend", "Strike"]
    slavers = [("Blue Slaver", 30), ("Taskmaster", 48), ("Red Slaver", 32)]
    monsters = [{"name": name, "hp": hp} for name, hp in slavers]
    position = make_position(character="silent", hand=hand, energy=4, hp=3, monsters=monsters)
    best = advise(position, budget=0.05).best
    assert best.lethal and len(best.actions) == 12
    assert played(position.run, best.actions)[1].fight_outcome == "win"


@pytest.mark.parametrize("character", CHARACTERS)
def test_a_win_keeps_the_potions_that_it_does_not_need(character):
    potions = ["Swift Potion", "Weak Potion", "Fear Potion"]
    keys = {"character": character, "hand": ["Strike x2"], "monsters": worm(12), "potions": potions}
    assert advise(keys, budget=QUICK).best.choice == "Strike, Strike"


def test_no_potion_is_spent_to_end_a_fight_that_costs_nothing():
    keys = {"hand": ["Strike x2", "Defend x3"], "hp": 70, "potions": ["Fire Potion"]}
    advice = advise(keys | {"monsters": [{"name": "Cultist", "hp": 20}]}, budget=0.03)
    assert "Potion" not in advice.best.choice and any(each.lethal for each in advice.choices)


def test_a_win_that_needs_a_lucky_draw_is_not_called_sure():
    keys = {"hand": ["Pommel Strike"], "energy": 2, "hp": 5, "monsters": worm(15)}
    best = advise(keys | {"draw": ["Strike", "Wound x3"]}, budget=0.1).best
    assert best.choice == "Pommel Strike, then see what is drawn" and not best.lethal
    assert best.fight_ci95[0] < 1 / 4 < best.fight_ci95[1] < 0.4
    assert advise(keys | {"draw": ["Strike x4"]}, budget=QUICK).best.lethal


def test_a_line_stops_at_a_lightning_orb_in_a_crowd():
    monsters = [{"name": "Cultist", "hp": hp, "intent": "attack 6"} for hp in (16, 8)]
    keys = {"character": "defect", "hand": ["Dualcast"], "orbs": ["Lightning"], "turn": 2}
    best = advise(keys | {"monsters": monsters, "hp": 7, "draw": ["Wound x9"]}, budget=0.1).best
    assert not best.lethal and best.steps == ("Dualcast", "Then see what happens")


def test_the_hp_lost_is_what_the_cards_leave():
    # Poison kills it at the next turn's end, after one blow of 11.
    monster = worm(19)[0] | {"powers": {"Poison": 10}}
    keys = {"hand": ["Defend x2"], "energy": 1, "draw": ["Wound x9"], "monsters": [monster]}
    block, nothing = advise(keys, budget=QUICK).choices
    assert (block.choice, block.hp_loss) == ("Defend, end the turn", 6)
    assert (nothing.choice, nothing.hp_loss, nothing.tied) == ("End the turn", 11, False)
    assert 1 == block.fight_win_chance > block.win_chance > nothing.win_chance


def test_lines_differ_in_their_cards_and_tell_namesakes_and_costs_apart():
    monsters = [{"name": "Cultist", "hp": hp, "intent": "attack 6"} for hp in (40, 9)]
    hand = ["Strike", "Strike (cost 0)", "Defend", "Bash", "Cleave"]
    advice = advise({"hand": hand, "monsters": monsters, "turn": 2, "floor": 20}, budget=0.05)
    plays = [frozenset(Counter(each.steps).items()) for each in advice.choices]
    assert len(set(plays)) == len(plays) >= 3
    words = " ".join(each.choice for each in advice.choices)
    assert "Strike (cost 0) on Cultist (monster 2)" in words
    chances = [each.win_chance for each in advice.choices]
    assert chances == sorted(chances, reverse=True)
    for each in advice.choices:
        assert each.ci95[0] <= each.win_chance <= min(each.ci95[1], each.fight_win_chance)


def test_a_selection_is_advised_on_by_its_picks():
    hand = ["Survivor", "Strike", "Wound", "Defend"]
    run = make_position(character="silent", hand=hand, energy=2, monsters=worm(6)).run
    run.apply("play 0")
    best = advise(Position.of(run), budget=QUICK).best
    assert best.steps[0] != "Discard Strike" and best.steps[0].startswith("Discard") and best.lethal


def test_in_a_lost_fight_it_tells_which_lines_die_at_once():
    # The twelfth card ends the turn, and only Impervious blocks the 28 that follow.
    eater = {"name": "Time Eater", "intent": "attack 26", "powers": {"Time Warp": 11}}
    keys = {"hp": 10, "hand": ["Strike", "Impervious", "Anger"], "monsters": [eater]}
    advice = advise(keys, budget=QUICK)
    assert [each.dies for each in advice.choices] == [False, True, True]
    assert advice.verdict == "Best: Impervious. Each of the others dies."
    assert str(advice).count("(you die)") == 2


def test_no_attack_is_left_unplayed_where_it_costs_nothing():
    keys = {"hand": ["Strike x3", "Defend x2"], "monsters": [{"name": "Cultist", "hp": 20}]}
    assert advise(keys, budget=0.05).best.choice == "Strike, Strike, Strike, end the turn"


def test_a_loop_is_named_once_with_its_count():
    assert line_words([*"ab", *"cd" * 5, *"eee", *"ffff"]) == "a, b, (c, d) x5, e, e, e, f x4"


def test_a_lost_turn_says_so():
    advice = advise({"hand": ["Strike"], "hp": 2, "monsters": worm(40)}, budget=QUICK)
    assert advice.verdict.startswith("No line was found") and advice.best.win_chance == 0


def test_the_last_fight_is_the_run():
    keys = {"hand": ["Strike"], "floor": 50, "monsters": [{"name": "Time Eater", "hp": 6}]}
    assert advise(keys, budget=QUICK).best.ci95 == (1, 1)
    assert advise(keys | {"ascension": 20}, budget=QUICK).best.win_chance < 0.1


def test_the_seed_and_the_order_of_the_draw_pile_change_nothing():
    run = slay.Run(5, 10, character="silent")
    while run.screen != "combat":
        run.apply(run.heuristic())
    twin = run.copy()
    twin.resample(77)
    assert twin.fight_state()["draw"] != run.fight_state()["draw"]
    assert advise(twin, budget=QUICK) == advise(run, budget=QUICK)
