"""Rules between fights that the traces get wrong, never exercise, or have only by luck."""

import pytest
from _sparring_native import slay

from envs.slay.content import table

STARTER = ["Strike_R"] * 5 + ["Defend_R"] * 4 + ["Bash"]


def on_map(seed=1, ascension=0, final_act=3, relics=(), character="ironclad", **hero):
    """A run just after Neow, who gave only max HP, with 50 of 80 HP."""
    run = slay.Run(seed, ascension, final_act, character=character, two_option_neow=True)
    run.apply("event 1")
    held = [[relic, 0] if isinstance(relic, str) else list(relic) for relic in relics]
    run.set_hero({"hp": 50, "max_hp": 80, "relics": held, **hero})
    return run


def walk(run, until):
    """Follows the heuristic, winning every fight without playing it, until a condition holds."""
    while not until(run):
        assert not run.outcome, "the run ended first"
        run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())
    return run


def in_first_fight(**setup):
    return walk(on_map(**setup), lambda run: run.screen == "combat")


def in_shop(relics, seed=1):
    run = walk(on_map(seed, gold=400), lambda run: run.screen == "shop")
    assert run.floor < 16
    before = walk(
        on_map(seed, gold=400),
        lambda earlier: earlier.screen == "map" and earlier.floor == run.floor - 1,
    )
    before.set_hero(
        {"relics": [[relic, 0] for relic in relics], "gold": 5000, "potions": [None] * 3}
    )
    before.apply(f"map {run.position[0]}")
    return before


def relics_of(run):
    return [relic for relic, _ in run.state()["relics"]]


def choose(run, label):
    enabled = [option["label"] for option in run.event_options() if option["enabled"]]
    run.apply(f"event {enabled.index(label)}")


def pick(run, card):
    run.apply(f"pick {run.offer()['cards'].index(card)}")


@pytest.mark.parametrize(
    ("ascension", "hp", "max_hp", "slots", "cards"),
    [
        (0, 80, 80, 3, 10),
        (6, 72, 80, 3, 10),
        (10, 72, 80, 3, 11),
        (11, 72, 80, 2, 11),
        (14, 68, 75, 2, 11),
    ],
)
def test_ascension_weakens_the_starting_hero(ascension, hp, max_hp, slots, cards):
    state = slay.Run(1, ascension).state()
    assert (state["hp"], state["max_hp"]) == (hp, max_hp)
    assert (len(state["potions"]), len(state["deck"])) == (slots, cards)


@pytest.mark.parametrize(
    ("final_act", "ascension", "floor"),
    [(1, 0, 16), (2, 0, 33), (3, 0, 50), (3, 20, 51), (4, 0, 55), (4, 20, 56)],
)
def test_the_run_is_won_when_its_last_boss_dies(final_act, ascension, floor):
    run = walk(on_map(2, ascension, final_act), lambda run: run.outcome)
    assert (run.outcome, run.act, run.floor, run.floor_reached) == (
        "win",
        final_act,
        floor,
        floor + 1,
    )


def test_without_the_keys_the_run_stops_at_the_door_of_act_4():
    run = slay.Run(2, 0, 4, keys_unlocked=False)
    assert run.act_plan()["burning_elite"] is None
    walk(run, lambda run: run.outcome)
    assert (run.outcome, run.act, run.floor_reached, run.state()["keys"]) == ("win", 3, 51, "")


def test_the_final_act_changes_nothing_before_it():
    short, long = slay.Run(5, 3, 1), slay.Run(5, 3, 4)
    assert short.act_plan() == long.act_plan()
    assert short.act_plan()["burning_elite"]
    while short.floor < 16:
        assert (short.state(), short.legal()) == (long.state(), long.legal())
        action = short.legal()[0]
        for run in (short, long):
            run.skip_fight() if run.screen == "combat" else run.apply(action)


def test_thieves_who_all_flee_leave_only_a_card():
    for seed in range(20):
        run = in_first_fight(seed=seed)
        run.skip_fight(fled=True)
        offer = run.offer()
        assert (offer["gold"], offer["potions"], len(offer["cards"])) == ([], [], 1)


def test_stolen_gold_comes_back_without_golden_idols_bonus():
    plain, idol = in_first_fight(), in_first_fight(relics=["Golden Idol"])
    for run in (plain, idol):
        run.skip_fight(stolen_gold=30)
    reward = plain.offer()["gold"][0]
    assert idol.offer()["gold"] == [reward + int(reward / 4 + 0.5), 30]


def test_smoke_bomb_ends_a_fight_with_no_rewards():
    run = in_first_fight(potions=["SmokeBomb", None, None])
    cards_rolled = run.state()["rng"][0]
    run.apply("potion 0")
    run.finish_fight()
    state = run.state()
    assert (run.screen, state["gold"], state["rng"][0]) == ("map", 99, cards_rolled)


def test_falling_spares_bottled_cards():
    for seed in range(20):
        run = on_map(seed, deck=["Bash", "Anger", "Inflame"], bottled=[0, 2])
        run.meet_event("Falling")
        assert [o["lose_card"] for o in run.event_options() if o["enabled"]] == ["Anger"]


def test_dollys_mirror_copies_a_card_but_not_its_bottle():
    run = on_map(deck=["Strike_R", "Bash+1"], bottled=[1])
    run.gain_relic("DollysMirror")
    pick(run, "Bash+1")
    assert run.state()["deck"] == ["Strike_R", "Bash+1", "Bash+1"]
    run.meet_event("Purifier")
    choose(run, "Pray")
    assert run.offer()["deck_index"] == [0, 2]


def test_tiny_house_gives_a_little_of_everything():
    run = on_map()
    run.gain_relic("Tiny House")
    state, offer = run.state(), run.offer()
    assert (state["hp"], state["max_hp"]) == (55, 85)
    assert sum("+" in card for card in state["deck"]) == 1
    assert (offer["gold"], len(offer["potions"]), len(offer["cards"][0])) == ([50], 1, 3)


def test_necronomicon_brings_a_curse_that_leaves_only_with_it():
    run = on_map(deck=["Bash"], relics=["Anchor"])
    run.gain_relic("Necronomicon")
    assert run.state()["deck"] == ["Bash", "Necronomicurse"]
    run.meet_event("N'loth")
    run.apply(f"event {[o['lose_relic'] for o in run.event_options()].index('Necronomicon')}")
    assert (run.state()["deck"], relics_of(run)) == (["Bash"], ["Anchor", "Nloth's Gift"])


def test_the_cards_picked_are_the_ones_removed_in_any_order():
    run = on_map(deck=["Anger", "Bash", "Cleave", "Flex"])
    run.gain_relic("Empty Cage")
    pick(run, "Cleave")
    pick(run, "Anger")
    assert run.state()["deck"] == ["Bash", "Flex"]


def test_a_transform_can_give_every_other_card_and_never_the_same():
    results = set()
    for seed in range(600):
        run = on_map(seed, deck=["Anger"])
        run.meet_event("Transmorgrifier")
        choose(run, "Pray")
        run.apply("pick 0")
        results.update(run.state()["deck"])
    red = {card for card, row in table("cards").items() if row["color"] == "Red"}
    assert results == red - {"Anger", *STARTER}


def test_astrolabe_upgrades_what_it_makes_and_keeps_its_colour():
    run = on_map(deck=["Strike_R", "Finesse", "Regret"])
    run.gain_relic("Astrolabe")
    for _ in range(3):
        run.apply("pick 0")
    cards = [card.partition("+") for card in run.state()["deck"]]
    made = [(table("cards")[name]["color"], upgrades) for name, _, upgrades in cards]
    assert made == [("Red", "1"), ("Colourless", "1"), ("Curse", "")]


@pytest.mark.parametrize(
    ("potion", "relics", "hp", "max_hp"),
    [
        ("BloodPotion", [], 66, 80),
        ("BloodPotion", ["SacredBark"], 80, 80),
        ("BloodPotion", ["Toy Ornithopter"], 71, 80),
        ("BloodPotion", ["Mark of the Bloom"], 50, 80),
        ("Fruit Juice", [], 55, 85),
        ("Fruit Juice", ["SacredBark", "Toy Ornithopter"], 65, 90),
    ],
)
def test_potions_work_outside_fights(potion, relics, hp, max_hp):
    run = on_map(relics=relics, potions=[potion, None])
    run.apply("potion 0")
    state = run.state()
    assert (state["hp"], state["max_hp"], state["potions"]) == (hp, max_hp, [None, None])


@pytest.mark.parametrize(("relics", "empty"), [([], 0), (["Sozu"], 2)])
def test_entropic_brew_fills_the_empty_slots_unless_sozu_forbids(relics, empty):
    run = on_map(relics=relics, potions=["Fire Potion", "EntropicBrew", None])
    run.apply("potion 1")
    assert run.state()["potions"].count(None) == empty


@pytest.mark.parametrize(
    ("saviour", "hp"),
    [
        ({}, 0),
        ({"potions": ["FairyPotion"]}, 24),
        ({"relics": [("Lizard Tail", 1)]}, 40),
        ({"relics": [("Lizard Tail", 0)]}, 0),
        ({"potions": ["FairyPotion"], "relics": ["Mark of the Bloom"]}, 0),
    ],
)
def test_an_event_can_kill_unless_something_saves_the_hero(saviour, hp):
    run = on_map(hp=5, **saviour)
    run.meet_event("World of Goop")
    choose(run, "Gather gold")
    assert (run.state()["hp"], run.outcome) == (hp, None if hp else "loss")


@pytest.mark.parametrize(("relic", "lost"), [("Torii", 3), ("TungstenRod", 2)])
def test_only_tungsten_rod_softens_an_events_damage(relic, lost):
    run = on_map(relics=[relic])
    run.meet_event("Scrap Ooze")
    choose(run, "Reach inside")
    assert run.state()["hp"] == 50 - lost


@pytest.mark.parametrize(
    ("card", "hp", "max_hp"),
    [("Strike_R", 50, 80), ("Anger", 55, 80), ("Inflame", 80, 80), ("Feed", 90, 90)],
)
def test_the_bonfire_pays_by_rarity(card, hp, max_hp):
    run = on_map(deck=[card])
    run.meet_event("Bonfire Elementals")
    pick(run, card)
    state = run.state()
    assert (state["hp"], state["max_hp"], state["deck"]) == (hp, max_hp, [])


def test_each_of_the_designers_services_does_what_it_says():
    def served(seed, label):
        run = on_map(seed, deck=["Strike_R"] * 4, gold=100)
        run.meet_event("Designer")
        choose(run, label)
        while run.screen == "grid":
            run.apply("pick 0")
        deck = run.state()["deck"]
        return (
            100 - run.state()["gold"],
            len(deck),
            deck.count("Strike_R"),
            deck.count("Strike_R+1"),
        )

    # Gold paid, cards, plain Strikes, upgraded Strikes.
    assert {served(seed, "Adjustments") for seed in range(12)} == {(40, 4, 3, 1), (40, 4, 2, 2)}
    assert {served(seed, "Clean up") for seed in range(12)} == {(60, 3, 3, 0), (60, 4, 2, 0)}
    assert served(1, "Full service") == (90, 3, 2, 1)


def test_the_courier_restocks_each_card_with_one_of_its_type():
    run = in_shop(["The Courier"])
    for slot in range(7):
        before = table("cards")[run.offer()["cards"][slot][0]]
        run.apply(f"buy_card {slot}")
        after = table("cards")[run.offer()["cards"][slot][0]]
        assert after["color"] == before["color"]
        assert after["type"] == before["type"] or after["color"] == "Colourless"
    run.apply("buy_potion 0")
    assert run.offer()["potions"][0]


@pytest.mark.parametrize(
    ("relics", "price"),
    [
        ([], 75),
        (["The Courier"], 60),
        (["Membership Card"], 38),
        (["Membership Card", "The Courier"], 38),
        (["Smiling Mask", "Membership Card"], 50),
    ],
)
def test_the_price_of_a_removal(relics, price):
    assert in_shop(relics).offer()["remove"] == price


def test_the_other_rewards_wait_while_a_card_is_bottled():
    for seed in range(400):
        run = walk(
            on_map(seed),
            lambda run: run.floor > 15 or (run.screen == "rewards" and run.offer()["relics"]),
        )
        offer = run.offer()
        if offer.get("cards") and offer["relics"][0].startswith("Bottled"):
            run.apply("relic 0")
            run.apply("pick 0")
            assert run.offer()["cards"] == offer["cards"]
            return
    pytest.fail("no seed offered a bottle")


def test_omamori_stops_two_curses_before_other_relics_see_them():
    run = on_map(deck=[], relics=[("Omamori", 2), "Darkstone Periapt", "CeramicFish"], gold=0)
    for _ in range(3):
        run.meet_event("Forgotten Altar")
        choose(run, "Desecrate")
    state = run.state()
    assert (state["deck"], state["max_hp"], state["gold"]) == (["Decay"], 86, 9)


@pytest.mark.parametrize("event", table("events"))
@pytest.mark.parametrize("deck", [[], ["AscendersBane"], STARTER], ids=len)
def test_every_option_of_every_event_leads_somewhere(event, deck):
    start = on_map(deck=deck, relics=["Golden Idol", "Blood Vial"], gold=200)
    start.meet_event(event)
    for action in start.legal():
        run = start.copy()
        run.apply(action)
        for _ in range(40):
            if run.outcome or run.screen in ("map", "combat"):
                break
            run.apply(run.legal()[-1])
        assert run.outcome or run.screen in ("map", "combat")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: slay.Run(1, 21), "ascension is 21"),
        (lambda: slay.Run(1, 0, 0), "final_act is 0"),
        (lambda: slay.Run(1).apply("event 9"), "not legal on the event screen"),
        (lambda: slay.Run(1).finish_fight(), "needs the combat screen"),
        (lambda: slay.Run(1).fight_state(), "needs the combat screen"),
        (lambda: slay.Run(1).set_hero({"deck": []}), "cannot be changed"),
        (lambda: in_first_fight().finish_fight(), "not over"),
        (lambda: in_first_fight().heuristic(), "between fights"),
        (lambda: on_map(hp=0), "hp is 0"),
        (lambda: on_map(luck=7), "has no 'luck'"),
        (lambda: on_map(deck=["Bash"] * 193), "at most 192"),
        (lambda: on_map().gain_relic("Shiv"), "no relic"),
        (lambda: on_map().meet_event("N'loth"), "needs 2 relics"),
        (lambda: slay.parse_seed("no!"), "not a seed"),
        (lambda: slay.parse_seed("Z" * 13), "not a seed"),
        (lambda: slay.Rng(1).between(3, 2), "rising"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_full_deck_refuses_another_card_and_stays_as_it_was():
    run = on_map(deck=["Bash"] * 192)
    run.meet_event("Liars Game")
    before = run.state()
    with pytest.raises(ValueError, match="capacity"):
        choose(run, "Agree")
    assert run.state() == before


def test_a_bottle_keeps_its_card_when_the_deck_closes_up():
    run = on_map(deck=["Regret", "Bash", "Anger"], bottled=[1])
    run.meet_event("Fountain of Cleansing")
    choose(run, "Drink")
    run.meet_event("Purifier")
    choose(run, "Pray")
    assert run.offer()["cards"] == ["Anger"]


def test_we_meet_again_takes_the_earliest_of_equal_cards():
    for seed in range(20):
        run = on_map(seed, deck=["Anger", "Bash", "Anger"])
        run.meet_event("WeMeetAgain")
        choose(run, "Give a card")
        assert [card.partition("+")[0] for card in run.state()["deck"]] == ["Bash", "Anger"]


def test_molten_egg_does_not_upgrade_searing_blow_a_second_time():
    run = on_map(deck=["Searing Blow+1"], relics=["Molten Egg 2"])
    run.meet_event("Duplicator")
    choose(run, "Pray")
    pick(run, "Searing Blow+1")
    assert run.state()["deck"] == ["Searing Blow+1"] * 2


def test_face_of_cleric_works_after_an_events_fight():
    run = on_map(deck=["Cleave"], relics=["FaceOfCleric", ("NeowsBlessing", 1)])
    run.meet_event("Mushrooms")
    choose(run, "Stomp")
    run.apply("play 0")
    run.finish_fight()
    assert run.state()["max_hp"] == 81


def test_transforming_a_bite_is_a_listed_departure():
    run = on_map(deck=["Bite"])
    run.meet_event("Transmorgrifier")
    choose(run, "Pray")
    pick(run, "Bite")
    assert run.state()["deck"] != ["Bite"]


def test_ancient_tea_set_serves_the_next_fight_after_a_rest_site_and_no_other():
    waits = set()
    for seed in range(10):
        run, rested_on = on_map(seed, final_act=1, relics=["Ancient Tea Set"]), None
        while not run.outcome:
            if run.screen == "rest":
                rested_on = run.floor
            if run.screen == "map":
                run.set_hero({"relics": [["Ancient Tea Set", 0]]})
            if run.screen != "combat":
                run.apply(run.heuristic())
                continue
            assert run.fight_state()["energy"] == (5 if rested_on else 3)
            waits.add(rested_on and run.floor - rested_on)
            rested_on = None
            run.skip_fight()
    assert {None, 1, 2} <= waits


def test_a_relic_gained_on_a_new_acts_map_does_not_begin_another_act():
    run = walk(on_map(final_act=4), lambda run: run.act == 2)
    run.gain_relic("Orrery")
    run.apply("leave")
    assert (run.act, run.screen) == (2, "map")
