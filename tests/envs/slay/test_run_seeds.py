"""What a seed gives each character, and rules between fights that real runs showed.

The seeds' results are facts from players' histories at Ascension 20: see the credits in
docs/reference/slay-rules.md.
"""

from collections import Counter

import pytest
from _sparring_native import slay

from envs.slay.content import CHARACTERS, table
from tests.envs.slay.test_run_rules import choose, on_map, pick, relics_of, walk

COLORS = dict(zip(CHARACTERS, ("Red", "Green", "Blue", "Purple"), strict=True))


def blessed(seed, bonus, ascension=20, **options):
    run = slay.Run(slay.parse_seed(seed), ascension, 4, **options)
    run.apply(f"event {[gift for gift, _ in run.offer()['neow']].index(bonus)}")
    return run


def first_reward(run):
    return walk(run, lambda run: run.floor == 1 and run.screen == "rewards").offer()


def colors_of(cards):
    return {table("cards")[card.partition("+")[0]]["color"] for card in cards}


@pytest.mark.parametrize(
    ("character", "hps", "relic", "deck"),
    [
        (
            "silent",
            (70, 59, 66),
            "Ring of the Snake",
            {"Strike_G": 5, "Defend_G": 5, "Survivor": 1, "Neutralize": 1},
        ),
        (
            "defect",
            (75, 64, 71),
            "Cracked Core",
            {"Strike_B": 4, "Defend_B": 4, "Zap": 1, "Dualcast": 1},
        ),
        (
            "watcher",
            (72, 61, 68),
            "PureWater",
            {"Strike_P": 4, "Defend_P": 4, "Eruption": 1, "Vigilance": 1},
        ),
    ],
)
def test_each_character_starts_with_its_own_hp_relic_and_deck(character, hps, relic, deck):
    run, hard = (slay.Run(1, ascension, character=character) for ascension in (0, 20))
    assert (run.state()["hp"], hard.state()["hp"], hard.state()["max_hp"]) == hps
    assert (relics_of(run), Counter(run.state()["deck"])) == ([relic], deck)
    assert run.event_options()[3]["lose_relic"] == relic


@pytest.mark.parametrize(
    ("start", "reward", "stock", "boss_relics"),
    [
        (
            ("3GI2TJTLHGISZ", "TWO_FIFTY_GOLD", "silent", False),
            ["Acrobatics", "PiercingWail", "Underhanded Strike"],
            ["Reflex", "A Thousand Cuts", "Deep Breath", "Ancient Tea Set", "EssenceOfSteel"],
            {"Busted Crown", "Tiny House", "Runic Pyramid"},
        ),
        (
            ("PQ7XZ8RRI5W", "HUNDRED_GOLD", "defect", False),
            ["Hello World", "Steam Power", "Sweeping Beam"],
            ["FTL", "Hyperbeam", "Redo", "Static Discharge", "Cables", "AttackPotion"],
            {"SlaversCollar", "Empty Cage", "Astrolabe"},
        ),
        (
            ("7W9GPFEGNPJS", "HUNDRED_GOLD", "watcher", True),
            ["FlurryOfBlows", "Halt", "Meditate"],
            ["SandsOfTime", "Perseverance", "Study", "Ice Cream", "Melange", "GamblersBrew"],
            {"SacredBark", "Tiny House", "Empty Cage"},
        ),
    ],
)
def test_a_seed_gives_the_real_runs_reward_shop_and_boss_relics(start, reward, stock, boss_relics):
    seed, bonus, character, rng_fix = start
    run = blessed(seed, bonus, character=character, rng_fix=rng_fix)
    rooms = {(x, y): (room, exits) for x, y, room, exits in run.act_plan()["map"]}
    shops = [x for (x, y), (room, _) in rooms.items() if (y, room) == (1, "$")]
    route = next((x, to) for to in shops for x, y in rooms if y == 0 and to in rooms[x, y][1])
    run.apply(f"map {route[0]}")
    assert sorted(first_reward(run)["cards"][0]) == reward
    run.apply("leave")
    run.apply(f"map {route[1]}")
    wares = {item for kind in ("cards", "relics", "potions") for item, _ in run.offer()[kind]}
    assert wares >= set(stock)
    assert set(walk(run, lambda run: run.screen == "boss_relic").offer()["relics"]) == boss_relics


def test_neows_curse_is_rolled_and_added_after_the_card_that_is_chosen():
    run = blessed("C", "RANDOM_COLORLESS_2", 0)
    assert run.offer()["cards"] == [["Magnetism", "Chrysalis", "HandOfGreed"]]
    run.apply("card 0 0")
    run.apply("leave")
    assert run.state()["deck"][10:] == ["Magnetism", "Writhe"]


def test_neows_curse_enters_the_deck_before_two_transformed_cards():
    run = blessed("1B", "TRANSFORM_TWO_CARDS", 0)
    run.apply("pick 0")
    run.apply("pick 0")
    deck = run.state()["deck"]
    assert (deck[-3], colors_of(deck[-2:]), len(deck)) == ("Shame", {"Red"}, 11)


def test_calling_bell_rolls_a_card_reward_that_it_never_shows():
    run = blessed("VP0PR5K0IUK0", "BOSS_RELIC", character="defect")
    assert relics_of(run) == ["Calling Bell"]
    assert sorted(first_reward(run)["cards"][0]) == ["Conserve Battery", "Hologram", "Lockon"]


def test_so_does_cauldron():
    cauldron, orrery = on_map(), on_map()
    cauldron.gain_relic("Cauldron")
    orrery.gain_relic("Orrery")
    assert cauldron.offer()["cards"] == []
    assert first_reward(cauldron)["cards"][0] == orrery.offer()["cards"][1]


def test_a_new_profile_meets_its_next_boss_and_spends_no_shuffle_on_it():
    run = blessed(
        "4GJYECC01AT5", "BOSS_RELIC", rng_fix=True, first_bosses=["Hexaghost", "Automaton"]
    )
    assert run.act_plan()["boss"] == "Hexaghost"
    plan = walk(run, lambda run: run.act == 2).act_plan()
    assert (plan["monster_list"][0], plan["boss"]) == ("2 Thieves", "Automaton")
    assert walk(run, lambda run: run.act == 3).act_plan()["boss"] == "Time Eater"


def test_the_rng_fix_mod_seeds_each_stream_of_a_fight_with_its_own_long():
    seeds = slay.Rng(7)
    longs = [seeds.long() for _ in range(10)]
    run = slay.Run(7, rng_fix=True, two_option_neow=True)
    run.apply("event 1")
    fight = walk(run, lambda run: run.screen == "combat").fight_state()
    # The floor is added to the tenth long for the shuffle, which deals from its end.
    order = slay.Rng((longs[9] + 1) % 2**64).shuffled(10)
    assert fight["hand"] == [run.state()["deck"][at] for at in order[::-1][:5]]


def test_prismatic_shard_offers_any_colour_from_a_list_sorted_by_id():
    cards = sorted(table("cards").values(), key=lambda card: card["id"])
    offered = []
    for seed in range(30):
        first = first_reward(on_map(seed, relics=["PrismaticShard"], character="defect"))["cards"][
            0
        ]
        rng = slay.Rng(seed)
        rarity = "Uncommon" if rng.between(0, 99) + 5 < 40 else "Common"
        pool = [card for card in cards if card["rarity"] == rarity and card["type"] != "Status"]
        rng.long()
        assert first[0] == pool[rng.between(0, len(pool) - 1)]["id"]
        offered += first
    assert colors_of(offered) == {*COLORS.values(), "Colourless"}


@pytest.mark.parametrize("character", CHARACTERS)
def test_events_and_relics_deal_in_the_heros_own_cards(character):
    deck = slay.Run(1, character=character).state()["deck"]
    strike, own = deck[0], [card for card in deck if not card.startswith(("Strike", "Defend"))]

    def after(event, label, deck=deck):
        run = on_map(character=character, deck=deck)
        run.meet_event(event)
        choose(run, label)
        if run.screen == "grid":
            run.apply("pick 0")
        return run.state()["deck"]

    assert after("Vampires", "Accept") == [card for card in deck if card != strike] + ["Bite"] * 5
    assert [card for card in after("Back to Basics", "Simplicity") if "+" not in card] == own
    assert colors_of(after("Transmorgrifier", "Pray", ["Catalyst"])) == {COLORS[character]}
    run = on_map(character=character)
    run.gain_relic("Pandora's Box")
    boxed = run.state()["deck"]
    assert (boxed[: len(own)], len(boxed)) == (own, len(deck))
    assert colors_of(boxed) == {COLORS[character]} and strike not in boxed
    run.meet_event("Match and Keep!")
    starter = {"ironclad": "Bash", "silent": "Neutralize", "defect": "Zap", "watcher": "Eruption"}
    assert run.offer()["cards"].count(starter[character]) == 2


@pytest.mark.parametrize(
    ("character", "better"),
    [
        ("ironclad", "Black Blood"),
        ("silent", "Ring of the Serpent"),
        ("defect", "FrozenCore"),
        ("watcher", "HolyWater"),
    ],
)
def test_a_boss_relic_takes_the_starter_relics_place_and_needs_it(character, better):
    starter = relics_of(slay.Run(1, character=character))[0]
    run = on_map(character=character, relics=[starter, "Anchor"])
    run.gain_relic(better)
    assert relics_of(run) == [better, "Anchor"]
    runs = (slay.Run(seed, character=character) for seed in range(500))
    swapped = next(run for run in runs if run.relic_pools()["boss"][0] == better)
    second = swapped.relic_pools()["boss"][1]
    swapped.apply("event 3")
    assert relics_of(swapped) == [second]


def test_a_colourless_card_transforms_by_the_order_in_which_fights_make_them():
    # That list starts with these, and Bite is not in it.
    first = ["Madness", "Thinking Ahead", "Mind Blast", "Metamorphosis", "Jack Of All Trades"]
    checked = 0
    for seed in range(40):
        rng = slay.Rng(seed)
        rng.long()
        if (place := rng.between(0, 34)) < len(first):
            run = on_map(seed, deck=["Bite"])
            run.meet_event("Transmorgrifier")
            choose(run, "Pray")
            pick(run, "Bite")
            assert run.state()["deck"] == [first[place]]
            checked += 1
    assert checked > 2


def test_golden_idol_raises_tiny_houses_gold():
    run = on_map(relics=["Golden Idol"])
    run.gain_relic("Tiny House")
    assert run.offer()["gold"] == [63]


def test_the_emerald_key_counts_among_the_four_rewards_that_leave_no_room_for_a_potion():
    def has_key(run):
        if run.screen == "map":
            run.set_hero({"relics": [["Black Star", 0], ["White Beast Statue", 0]]})
        return run.offer().get("key") == "G"

    offer = walk(on_map(final_act=4), has_key).offer()
    assert (len(offer["relics"]), offer["potions"]) == (2, [])


@pytest.mark.parametrize(("event", "label"), [("The Mausoleum", 0), ("Big Fish", 2), ("Addict", 1)])
@pytest.mark.parametrize(("relic", "max_hp"), [("Darkstone Periapt", 86), ("Omamori", 80)])
def test_a_curse_that_comes_with_a_relic_feeds_darkstone_but_escapes_omamori(
    event, label, relic, max_hp
):
    for seed in range(2000):
        run = on_map(seed, 20, deck=[], gold=100)
        run.meet_event(event)
        run.apply(f"event {label}")
        if relics_of(run) == [relic]:
            assert (len(run.state()["deck"]), run.state()["max_hp"]) == (1, max_hp)
            return
    pytest.fail("no seed gave the relic")


@pytest.mark.parametrize(("before", "after"), [(249, 250), (250, 250), (251, 500), (760, 760)])
def test_an_act_starts_at_the_card_streams_next_multiple_of_250(before, after):
    run = walk(on_map(), lambda run: run.screen == "boss_relic")
    run.waste_draws("card", before - run.state()["rng"][0])
    run.apply("leave")
    assert run.state()["rng"][0] == after


def test_the_joust_pays_at_its_odds():
    paid = Counter()
    for seed in range(300):
        for bet in (0, 1):
            run = on_map(seed, gold=50)
            run.meet_event("The Joust")
            run.apply(f"event {bet}")
            paid[run.state()["gold"]] += 1
    assert paid.keys() == {0, 100, 250} and 65 < paid[250] < 115 and paid[100] + paid[250] == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"character": "hermit"}, "ironclad, silent, defect or watcher"),
        ({"first_bosses": ["Cultist"]}, "only bosses"),
        ({"first_bosses": ["The Heart"]}, "Acts 1 to 3"),
        ({"first_bosses": ["Hexaghost", "Slime Boss"]}, "one boss of each act"),
    ],
)
def test_a_bad_start_is_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        slay.Run(1, **options)
