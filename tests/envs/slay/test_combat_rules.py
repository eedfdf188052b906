"""Rules of a fight. Every expected number is worked out from the text of the cards involved."""

from collections import Counter

import pytest
from _sparring_native import slay

DEFENDS = ["Defend_R"] * 5


class Fight:
    """Up to five cards are all in the first hand; `then` lies under them in the draw pile."""

    def __init__(self, hand, then=(), encounter="Cultist", relics=(), **setup):
        self.combat = slay.Combat(
            {
                "encounter": encounter,
                "hp": 80,
                "deck": [*hand, *then],
                "bottled": list(range(len(hand))),
                "relics": [[r, 0] if isinstance(r, str) else r for r in relics],
            }
            | setup
        )

    def __getitem__(self, key):
        return self.combat.state()[key]

    def monster(self, index=0):
        return self["monsters"][index]

    def dealt(self, index=0):
        return self.monster(index)["max_hp"] - self.monster(index)["hp"]

    def can_play(self, card):
        move = f"play {self['hand'].index(card)}"
        return self.combat.is_legal(move) or self.combat.is_legal(f"{move} 0")

    def play(self, *cards, target=0):
        for card in cards:
            move = f"play {self['hand'].index(card)}"
            self.do(move if self.combat.is_legal(move) else f"{move} {target}")
        return self

    def do(self, *moves):
        for move in moves:
            self.combat.apply(move)
        return self


@pytest.mark.parametrize(
    ("cards", "damage"),
    [
        (["Bash", "Strike_R"], 8 + 9),
        (["Inflame+1", "Heavy Blade+1"], 14 + 5 * 3),
        (["Defend_R", "Defend_R", "Body Slam"], 10),
        (["Strike_R", "Perfected Strike"], 6 + 6 + 2 * 2),
        (["Searing Blow+3"], 12 + 4 + 5 + 6),
        (["Double Tap", "Rampage"], 8 + 13),
        (["Flex", "Pummel"], 4 * (2 + 2)),
        (["Whirlwind+1"], 3 * 8),
        (["Juggernaut", "Defend_R"], 5),
        (["Sadistic Nature", "Uppercut"], 13 + 2 * 5),
        (["Trip", "Twin Strike"], 2 * 7),
    ],
)
def test_cards_deal_what_their_text_says(cards, damage):
    assert Fight(cards).play(*cards).dealt() == damage


@pytest.mark.parametrize(
    ("relic", "cards", "damage"),
    [
        ("Akabeko", ["Twin Strike", "Strike_R"], 2 * (5 + 8) + 6),
        ("Akabeko", ["Dropkick"], 5 + 8),
        ("Paper Frog", ["Bash", "Strike_R"], 8 + 10),
        (["Pen Nib", 8], ["Strike_R", "Bash"], 6 + 16),
        ("Chemical X", ["Whirlwind"], (3 + 2) * 5),
        ("Necronomicon", ["Carnage"], 2 * 20),
        ("Boot", ["Pummel"], 4 * 5),
        ("StrikeDummy", ["Strike_R", "Bash"], 9 + 8),
    ],
)
def test_relics_change_damage_as_their_text_says(relic, cards, damage):
    assert Fight(cards, relics=[relic]).play(*cards).dealt() == damage


@pytest.mark.parametrize("card", ["Rage", "Trip", "Infernal Blade+1"])
def test_cards_whose_printed_cost_is_zero_are_free(card):
    fight = Fight([card]).play(card)
    assert fight["energy"] == 3


def test_previews_show_what_playing_then_does():
    fight = Fight(["Bash", "Twin Strike", "Iron Wave"], relics=["Vajra", "Oddly Smooth Stone"])
    fight.play("Bash")
    previews = dict(zip(fight["hand"], fight.combat.previews(), strict=True))
    assert previews["Twin Strike"] == {"cost": 1, "damage": [9], "hits": 2, "block": 0}
    assert previews["Iron Wave"] == {"cost": 1, "damage": [9], "hits": 1, "block": 6}
    assert fight.play("Twin Strike").dealt() == 9 + 2 * 9


def test_forethought_plus_puts_back_any_number_and_makes_them_free():
    fight = Fight(["Forethought+1", "Bludgeon", "Bludgeon", "Bludgeon"]).play("Forethought+1")
    fight.do("pick_many 0 2")
    assert (fight["hand"], fight["draw"]) == (["Bludgeon"], ["Bludgeon"] * 2)
    fight.do("end")
    costs = Counter(zip(fight["hand"], (p["cost"] for p in fight.combat.previews()), strict=True))
    assert (costs["Bludgeon", 0], costs["Bludgeon", 3]) == (2, 1)


def test_sacred_bark_makes_liquid_memories_return_two_free_cards():
    cards = ["Strike_R", "Defend_R", "Iron Wave"]
    fight = Fight(cards, relics=["SacredBark"], potions=["LiquidMemories"]).play(*cards)
    fight.do("potion 0", "pick 2", "pick 0")
    assert (fight["hand"], fight["costs"]) == (["Iron Wave", "Strike_R"], [0, 0])


def test_liquid_memories_makes_a_sole_card_free():
    fight = Fight(["Bash"], potions=["LiquidMemories"]).play("Bash").do("potion 0")
    assert (fight["hand"], fight["costs"]) == (["Bash"], [0])


def test_magic_flower_raises_burning_blood():
    fight = Fight(
        ["Strike_R"], relics=["Burning Blood", "Magic Flower", ["NeowsBlessing", 1]], max_hp=99
    )
    after = fight.play("Strike_R").combat.after()
    assert after["hp"] == 80 + 9
    assert after["relics"][2] == ["NeowsBlessing", 0]


def test_face_of_cleric_adds_max_hp_after_a_win():
    fight = Fight(["Strike_R"], relics=["FaceOfCleric", ["NeowsBlessing", 1]]).play("Strike_R")
    assert (fight.combat.after()["hp"], fight.combat.after()["max_hp"]) == (81, 81)


def test_toy_ornithopter_heals_for_a_potion_drunk_but_not_one_discarded():
    fight = Fight(DEFENDS, relics=["Toy Ornithopter"], potions=["Block Potion"] * 2, max_hp=99)
    assert fight.do("potion 0", "discard_potion 1")["hp"] == 85


@pytest.mark.parametrize(
    ("encounter", "allowed"),
    [("Gremlin Nob", True), ("Hexaghost", False), ("Shield and Spear", False)],
)
def test_smoke_bomb_escapes_all_but_a_boss_or_a_pincer(encounter, allowed):
    fight = Fight(DEFENDS, encounter=encounter, potions=["SmokeBomb"])
    assert fight.combat.is_legal("potion 0") == allowed
    if allowed:
        assert fight.do("potion 0").combat.outcome == "escape"


@pytest.mark.parametrize(
    ("relics", "potions", "hp"),
    [
        ([], ["FairyPotion"], 30),
        (["SacredBark"], ["FairyPotion"], 60),
        ([["Lizard Tail", 1]], ["FairyPotion"], 30),
        ([["Lizard Tail", 1]], [], 50),
        ([["Lizard Tail", 0]], [], 0),
        (["Mark of the Bloom"], ["FairyPotion"], 0),
    ],
)
def test_what_saves_a_dying_player(relics, potions, hp):
    fight = Fight(["Offering"], relics=relics, potions=potions, hp=6, max_hp=100).play("Offering")
    assert (fight["hp"], fight.combat.outcome) == (hp, None if hp else "loss")


def test_pride_copies_itself_onto_the_draw_pile_unless_played():
    assert Fight(["Pride"], then=DEFENDS * 4).do("end")["hand"][0] == "Pride"
    played = Fight(["Pride"]).play("Pride")
    assert (played["energy"], played["exhaust"]) == (2, ["Pride"])


def test_pain_triggers_rupture():
    fight = Fight(["Rupture", "Pain", "Defend_R"]).play("Rupture", "Defend_R")
    assert (fight["hp"], fight["powers"]["Strength"]) == (78, 1)


def test_normality_stops_the_fourth_card_even_if_havoc_plays_it():
    fight = Fight(["Normality", "Flex", "Flex", "Havoc", "Flex"], then=["Bludgeon"])
    fight.play("Flex", "Flex", "Havoc")
    assert (fight.dealt(), fight["exhaust"]) == (0, ["Bludgeon"])
    assert not fight.can_play("Flex")


def test_blood_for_blood_keeps_its_discount_when_upgraded():
    fight = Fight(["Bloodletting", "Armaments", "Blood for Blood"])
    fight.play("Bloodletting", "Armaments")
    assert (fight["hand"], fight["costs"]) == (["Blood for Blood+1"], [3 - 1])


def test_armaments_plus_leaves_statuses_alone():
    fight = Fight(["Armaments+1", "Burn", "Wound", "Bash"]).play("Armaments+1")
    assert sorted(fight["hand"]) == ["Bash+1", "Burn", "Wound"]


def test_a_copied_whirlwind_spends_nothing():
    fight = Fight(["Whirlwind"], relics=["Necronomicon", ["Nunchaku", 9]]).play("Whirlwind")
    assert (fight.dealt(), fight["energy"]) == (2 * 3 * 5, 1)


def test_a_shuffle_for_havoc_counts_for_the_abacus():
    fight = Fight(["Strike_R", "Havoc"], relics=["TheAbacus"]).play("Strike_R")
    assert fight["block"] + 6 == fight.play("Havoc")["block"]


def test_unceasing_top_shuffles_to_draw_and_respects_no_draw():
    assert Fight(["Flex"], relics=["Unceasing Top"]).play("Flex")["hand"] == ["Flex"]
    fight = Fight(["Battle Trance"], relics=["Unceasing Top"]).play("Battle Trance")
    assert fight["hand"] == []


def test_ritual_dagger_grows_for_good_only_on_a_fatal_blow():
    fight = Fight(["RitualDagger"], relics=[["NeowsBlessing", 1]], card_misc={"0": 21})
    assert fight.play("RitualDagger").combat.after()["card_misc"] == {"0": 24}


@pytest.mark.parametrize(("encounter", "target"), [("3 Darklings", 0), ("Awakened One", 2)])
def test_feed_gains_nothing_from_a_monster_that_will_come_back(encounter, target):
    fight = Fight(["Feed"], encounter=encounter, relics=[["NeowsBlessing", 1]])
    fight.play("Feed", target=target)
    assert fight.monster(target)["half_dead"]
    assert fight["max_hp"] == 80


def test_gremlin_nob_is_enraged_in_the_colosseum_too():
    fight = Fight(DEFENDS, encounter="Colosseum Nobs").do("end").play("Defend_R")
    assert fight.monster(1)["powers"]["Strength"] == 2


def test_transient_regains_all_the_strength_that_it_lost():
    fight = Fight(["Searing Blow+15"], encounter="Transient").play("Searing Blow+15")
    assert fight.monster()["powers"]["Strength"] == -177
    assert "Strength" not in fight.do("end").monster()["powers"]


def test_philosophers_stone_gives_summoned_orbs_one_strength():
    fight = Fight(DEFENDS, encounter="Automaton", relics=["Philosopher's Stone"]).do("end")
    assert [monster["powers"]["Strength"] for monster in fight["monsters"]] == [1, 1, 1]


def test_a_thief_that_escapes_keeps_the_gold_and_a_dead_one_gives_it_back():
    fight = Fight(["Searing Blow+9"], encounter="Looter", gold=20).do("end")
    caught = fight.combat.copy()
    caught.apply("play 0 0")
    assert (caught.after()["stolen_gold"], caught.after()["monsters_fled"]) == (15, False)
    while not fight.combat.outcome:
        fight.do("end")
    after = fight.combat.after()
    assert (after["gold"], after["stolen_gold"], after["monsters_fled"]) == (0, 0, True)


@pytest.mark.parametrize(("relics", "curses"), [([], 1), ([["Omamori", 2]], 0)])
def test_writhing_mass_implants_a_parasite_unless_omamori_stops_it(relics, curses):
    fight = Fight([], encounter="Writhing Mass", relics=relics, potions=["SmokeBomb"], hp=9999)
    while fight.monster()["move"] != "Implant":
        fight.do("end")
    assert fight.do("end", "potion 0").combat.after()["deck"] == ["Parasite"] * curses


def test_time_eater_ends_the_turn_at_the_twelfth_card():
    fight = Fight([], then=["Finesse"] * 20, encounter="Time Eater").play(*["Finesse"] * 11)
    assert fight["turn"] == 1
    assert fight.play("Finesse")["turn"] == 2
    assert fight.monster()["powers"]["Strength"] == 2


def test_the_heart_takes_no_more_than_its_invincible_in_a_turn():
    fight = Fight(["Searing Blow+30"], encounter="The Heart").play("Searing Blow+30")
    assert (fight.dealt(), fight["hp"]) == (300, 79)


def test_an_endless_combo_is_never_cut_short():
    fight = Fight(["Finesse", "Finesse"]).play(*["Finesse"] * 600)
    assert (fight["turn"], fight["block"], fight.combat.outcome) == (1, 999, None)


def test_a_slime_that_thorns_bring_to_half_health_splits():
    def splits(seed):
        fight = Fight(
            [], encounter="Large Slime", relics=["Bronze Scales"], hp=9999, seed_value=seed
        )
        while fight.dealt() < fight.monster()["max_hp"] / 2:
            fight.do("end")
        return len(fight.do("end")["monsters"]) == 2

    assert all(map(splits, range(5)))


def test_a_darkling_comes_back_without_its_debuffs():
    fight = Fight(["Trip", "Searing Blow+9"], encounter="3 Darklings")
    fight.play("Trip", "Searing Blow+9").do("end", "end").play("Trip")
    assert fight.monster()["powers"]["Vulnerable"] == 2


def test_spot_weakness_sees_that_wither_is_an_attack():
    fights = (Fight(["Spot Weakness"], encounter="Writhing Mass", seed_value=s) for s in range(99))
    fight = next(fight for fight in fights if fight.monster()["move"] == "Wither")
    assert fight.play("Spot Weakness")["powers"] == {"Strength": 3}


def test_a_new_blood_for_blood_counts_the_hp_lost_before_it():
    fights = (
        Fight(["Bloodletting", "Seeing Red"], relics=["Dead Branch"], seed_value=seed).play(
            "Bloodletting", "Seeing Red"
        )
        for seed in range(999)
    )
    assert next(f for f in fights if f["hand"] == ["Blood for Blood"])["costs"] == [4 - 1]


def test_preserved_insect_leaves_neows_lament_its_one_hp():
    fight = Fight([], encounter="Gremlin Nob", relics=[["NeowsBlessing", 1], "PreservedInsect"])
    assert fight.monster()["hp"] == 1


def test_a_whirlwind_made_by_metamorphosis_still_costs_x():
    fights = (Fight(["Metamorphosis"], seed_value=s).play("Metamorphosis") for s in range(999))
    fight = next(fight for fight in fights if "Whirlwind" in fight["draw"]).do("end")
    assert fight["costs"] == [-1 if card == "Whirlwind" else 0 for card in fight["hand"]]
    assert (fight.play("Whirlwind").dealt(), fight["energy"]) == (3 * 5, 0)


def test_writhing_masss_parasite_pays_ceramic_fish():
    fight = Fight([], encounter="Writhing Mass", relics=["CeramicFish"], hp=9999)
    while fight.monster()["move"] != "Implant":
        fight.do("end")
    assert fight["gold"] == 0
    assert fight.do("end")["gold"] == 9


def test_the_awakened_ones_first_death_does_not_grow_ritual_dagger():
    fight = Fight(
        ["RitualDagger", "Exhume"], encounter="Awakened One", relics=[["NeowsBlessing", 1]]
    )
    fight.play("RitualDagger", "Exhume", target=2)
    assert fight.monster(2)["half_dead"]
    assert fight.combat.previews()[0]["damage"][0] == 15


def test_an_attack_for_nothing_does_nothing_to_an_intangible_monster():
    fight = Fight(["Body Slam"], encounter="Nemesis").do("end")
    assert "Intangible" in fight.monster()["powers"]
    assert fight.play("Body Slam").dealt() == 0


def test_neows_lament_brings_no_summon_to_life():
    fight = Fight([], encounter="Collector", relics=[["NeowsBlessing", 1]])
    assert [monster["hp"] for monster in fight["monsters"]] == [1]


@pytest.mark.parametrize(
    ("cards", "relics", "dealt"),
    [(["Feel No Pain", "Juggernaut"], [], 5), ([], ["Charon's Ashes"], 0)],
)
def test_monsters_lose_their_block_one_step_after_ethereal_cards_exhaust(cards, relics, dealt):
    fight = Fight([*cards, "Dazed"], encounter="Lagavulin", relics=relics).play(*cards)
    assert fight.monster()["block"] == 8
    assert fight.do("end").dealt() == dealt


@pytest.mark.parametrize(
    ("potion", "skippable"),
    [
        ("AttackPotion", True),
        ("SkillPotion", True),
        ("PowerPotion", True),
        ("ColorlessPotion", False),
    ],
)
def test_a_potions_offer_of_one_type_of_card_can_be_skipped(potion, skippable):
    fight = Fight(DEFENDS, potions=[potion]).do("potion 0")
    assert ("skip" in fight.combat.legal()) == fight.combat.is_legal("skip") == skippable
    if skippable:
        assert fight.do("skip")["hand"] == DEFENDS


def test_the_weak_of_red_mask_and_gremlin_visage_is_gone_after_the_first_turn():
    fight = Fight(DEFENDS, relics=["Red Mask", "GremlinMask"])
    assert fight["powers"]["Weakened"] == fight.monster()["powers"]["Weakened"] == 1
    assert "Weakened" not in fight.do("end")["powers"] | fight.monster()["powers"]


def test_a_monster_that_thorns_kill_makes_no_more_hits():
    relics = [["NeowsBlessing", 1], "Bronze Scales"]
    fights = (Fight([], encounter="3 Byrds", relics=relics, seed_value=s) for s in range(99))
    fight = next(f for f in fights if all(byrd["hits"] == 5 for byrd in f["monsters"]))
    assert (fight.do("end")["hp"], fight.combat.outcome) == (80 - 3, "win")


def test_pommel_strike_draws_before_a_dead_orb_gives_its_card_back():
    def held(seed):
        deck = ["Pommel Strike"] * 20 + ["Offering"]
        setup = {"potions": ["Fire Potion"] * 2 + ["Strength Potion"], "seed_value": seed}
        fight = Fight([], deck, "Automaton", ["Vajra"], **setup).do("end", "end")
        if "Stasis" in fight.monster()["powers"] and "Offering" not in fight["hand"]:
            fight.do("potion 0 0", "potion 1 0").play("Pommel Strike")
            return fight if "Offering" not in fight["draw"] + fight["discard"] else None

    fight = next(filter(None, map(held, range(99))))
    assert fight.play("Pommel Strike")["hand"][-2:] == ["Pommel Strike", "Offering"]


def test_enlightenment_does_not_raise_a_card_that_is_free_this_turn():
    fight = Fight(["Inflame", "Enlightenment+1", "Bash"], relics=["Mummified Hand"])
    assert fight.play("Inflame", "Enlightenment+1")["costs"] == [0]
    assert dict(zip(fight.do("end")["hand"], fight["costs"], strict=True))["Bash"] == 1
