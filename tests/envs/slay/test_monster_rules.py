"""The monsters' rules. Expected values are from recordings of the game, or from two other engines
that follow its code: docs/reference/slay-rules.md names them."""

from itertools import pairwise

import pytest
from _sparring_native import slay

SEEDS = range(60)
AI = 0


def start(encounter, ascension=0, seed=0, deck=(), relics=(), **setup):
    relics = [[relic, 0] if isinstance(relic, str) else relic for relic in relics]
    fight = {"encounter": encounter, "ascension": ascension, "seed_value": seed, "hp": 30_000}
    return slay.Combat(fight | {"deck": list(deck), "relics": relics} | setup)


def after(fight, *moves):
    for move in moves:
        fight.apply(move)
    return fight.state()


def watch(fight, turns):
    """The state at the start of each turn, while the player only ends them."""
    return [fight.state(), *(after(fight, "end") for _ in range(turns - 1))]


def moves(states, monster=0):
    return [state["monsters"][monster]["move"] for state in states]


def draws(states):
    """The draws on the AI stream in each round."""
    return [later["rng"][AI] - state["rng"][AI] for state, later in pairwise(states)]


def intending(move, encounter, monster=0, **setup):
    for seed in SEEDS:
        fight = start(encounter, seed=seed, **setup)
        for _ in range(6):
            if fight.state()["monsters"][monster]["move"] == move:
                return fight
            fight.apply("end")
    raise AssertionError(f"{encounter} never intends {move}")


@pytest.mark.parametrize(
    ("encounter", "monster", "ascension", "hp"),
    [
        ("Masked Bandits", 2, 0, range(38, 43)),
        ("Centurion and Healer", 0, 7, range(78, 84)),
        ("Awakened One", 2, 9, [320]),
    ],
)
def test_hp_fills_its_range(encounter, monster, ascension, hp):
    states = (start(encounter, ascension, seed).state() for seed in SEEDS)
    assert {state["monsters"][monster]["hp"] for state in states} == set(hp)


@pytest.mark.parametrize(("ascension", "block"), [(0, 6), (2, 6), (17, 9)])
def test_the_horde_starts_with_a_bellows_block(ascension, block):
    worms = start("Jaw Worm Horde", ascension).state()["monsters"]
    assert [worm["block"] for worm in worms] == [block] * 3


@pytest.mark.parametrize(
    ("encounter", "expected"),
    [
        ("Transient", [0, 0, 0]),
        ("Donu and Deca", [2, 2, 2]),
        ("Hexaghost", [0, 1, 1]),
        ("Lagavulin", [1, 1, 0, 1]),
    ],
)
def test_only_a_rolled_move_spends_a_draw(encounter, expected):
    assert draws(watch(start(encounter), len(expected) + 1)) == expected


def test_of_the_gremlins_that_attack_only_the_fat_one_rolls():
    for seed in SEEDS:
        states = watch(start("Gremlin Gang", seed=seed), 2)
        kinds = [gremlin["id"] for gremlin in states[0]["monsters"]]
        assert draws(states) == [kinds.count("GremlinFat") + kinds.count("GremlinTsundere")]


def test_a_dying_mugger_spends_a_draw():
    fight = start("2 Thieves", deck=["Searing Blow+9"])
    assert draws([fight.state(), after(fight, "play 0 1")]) == [1]


def test_a_large_spike_slime_wastes_one_roll_as_it_splits_and_an_acid_slime_none():
    wasted = set()
    for seed in range(8):
        fight = start("Large Slime", seed=seed, deck=["Searing Blow+5"])
        states = [after(fight, "play 0 0"), after(fight, "end")]
        wasted.add((states[1]["monsters"][0]["id"], draws(states)[0] - 2))
    assert wasted == {("SpikeSlime_M", 1), ("AcidSlime_M", 0)}


def test_after_flail_the_writhing_mass_rolls_a_high_roll_again():
    chosen = set()
    for seed in range(400):
        rng = slay.Rng(seed + 1)
        if 33 <= rng.between(0, 99) < 66 and rng.between(0, 99) >= 70:
            again = rng.between(0, 69)
            limits = {10: "Strong Strike", 20: "Implant", 40: "Wither", 70: "Multi Strike"}
            move = next(move for limit, move in limits.items() if again < limit)
            assert moves(watch(start("Writhing Mass", seed=seed), 2)) == ["Flail", move]
            chosen.add(move)
    assert len(chosen) == 4


@pytest.mark.parametrize(("ascension", "turns"), [(18, 3), (19, 5)])
def test_the_collectors_debuffs_grow_at_ascension_19(ascension, turns):
    powers = watch(start("Collector", ascension), 5)[-1]["powers"]
    assert powers == {"Vulnerable": turns, "Weakened": turns, "Frail": turns}


@pytest.mark.parametrize(("ascension", "rest"), [(0, "Stunned"), (19, "Boost")])
def test_the_automaton_beams_every_sixth_turn(ascension, rest):
    cycle = ["Flail", "Boost", "Flail", "Boost", "Hyper Beam", rest]
    assert moves(watch(start("Automaton", ascension), 14)[1:], 1) == [*cycle, *cycle, "Flail"]


def test_the_mystic_heals_for_what_both_lack_together():
    for seed in range(8):
        fight = start("Centurion and Healer", seed=seed, deck=["Cleave"])
        assert moves([after(fight, "play 0", "end")], 1) == ["Heal"]


def test_the_mystic_never_heals_three_times_running():
    fight = start("Centurion and Healer", deck=["Searing Blow+8"])
    fight.apply("play 0 0")
    assert [move == "Heal" for move in moves(watch(fight, 5), 1)] == [0, 1, 1, 0, 1]


def test_the_centurion_draws_to_pick_the_mystic_and_defends_itself_once_she_is_dead():
    fight = intending("Defend", "Centurion and Healer", deck=["Searing Blow+9"])
    alone, states = fight.copy(), watch(fight, 2)
    assert (draws(states), states[1]["monsters"][1]["block"]) == ([3], 15)
    assert after(alone, "play 0 1", "end")["monsters"][0]["block"] == 15


def test_the_scythe_can_return_after_one_other_move():
    gaps = set()
    for seed in SEEDS:
        made = moves(watch(start("Nemesis", seed=seed), 8))
        gaps |= {b - a for a, b in pairwise(at for at, move in enumerate(made) if move == "Scythe")}
    assert min(gaps) == 2


def test_the_reptomancer_may_summon_a_fourth_dagger():
    def summons_beside_three(seed):
        monsters = after(start("Reptomancer", seed=seed), "end")["monsters"]
        return len(monsters) == 4 and any(monster["move"] == "Summon" for monster in monsters)

    assert any(map(summons_beside_three, SEEDS))


def test_the_spire_growth_constricts_a_free_player_by_its_third_move():
    for seed in SEEDS:
        assert "Constrict" in moves(watch(start("Spire Growth", seed=seed), 3))


@pytest.mark.parametrize(
    ("encounter", "ascension", "move", "lands"),
    [
        ("Time Eater", 0, "Ripple", "Weakened"),
        ("The Guardian", 0, "Vent Steam", "Vulnerable"),
        ("Snecko", 17, "Tail Whip", "Vulnerable"),
    ],
)
def test_artifact_stops_the_first_of_two_debuffs(encounter, ascension, move, lands):
    fight = intending(move, encounter, ascension=ascension, potions=["Ancient Potion"])
    assert after(fight, "potion 0", "end")["powers"].keys() & {"Weakened", "Vulnerable"} == {lands}


def test_a_darkling_that_thorns_kill_lies_for_two_turns():
    deck = ["Searing Blow+5"]  # 42 damage
    fights = (start("3 Darklings", 0, seed, deck, potions=["LiquidBronze"] * 4) for seed in SEEDS)
    fight = next(
        fight
        for fight in fights
        if (first := fight.state()["monsters"][0])["move"] == "Nip" and first["hp"] <= 42 + 12
    )
    after(fight, "play 0 0", *(f"potion {slot}" for slot in range(4)), "end")
    assert moves(watch(fight, 2)) == ["Regrow", "Reincarnate"]


def test_a_byrd_flies_until_the_card_that_grounds_it_is_done():
    fight = start("3 Byrds", deck=["Sword Boomerang+1"], potions=["Fire Potion"] * 4)
    after(fight, "potion 0 0", "potion 1 0", "potion 2 0", "potion 3 0")
    (byrd,) = after(fight, "play 0")["monsters"]
    assert (byrd["max_hp"] - byrd["hp"], byrd["move"]) == (4 * (3 // 2), "Stunned")


def test_a_spiker_answers_an_attack_for_nothing():
    fights = (start("3 Shapes", seed=seed, deck=["Body Slam"]) for seed in SEEDS)
    fight = next(fight for fight in fights if fight.state()["monsters"][0]["id"] == "Spiker")
    assert after(fight, "play 0 0")["hp"] == 30_000 - 3


def test_a_surrounded_player_turns_to_a_thrown_potion_but_not_to_a_card_played_for_them():
    def spears_damage(fight, *made):
        return after(fight, *made)["monsters"][1]["damage"]

    thrown = start("Shield and Spear", potions=["Fire Potion"])
    assert (spears_damage(thrown), spears_damage(thrown, "potion 0 0")) == (5, 7)
    for seed in range(8):
        chaos = start("Shield and Spear", 0, seed, ["Strike_R"] * 9, potions=["DistilledChaos"])
        assert spears_damage(chaos, "potion 0") == 5
