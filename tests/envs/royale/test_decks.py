"""Share links, forms and levels."""

import json
from urllib.parse import quote

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.errors import SparringError
from envs.registry import make_batch
from envs.royale import ENV_IDS, deck_names
from envs.royale.cards import cards, find_card
from envs.royale.decks import deck_sources
from envs.royale.links import card_with_id
from tests.envs.royale.engines import HOG

ENV = ENV_IDS[1]
IDS = "26000021;26000014;27000000;26000038;26000010;26000030;28000000;28000011"
INNER = f"clashroyale://copyDeck?deck={IDS}&l=Royals&slots=0;0;0;0;0;0;0;0&tt=159000000"
LINK = f"https://link.clashroyale.com/en?{INNER}"
#: As the game's API gives them, on both sides of every gap in its numbers.
KNOWN_IDS = {
    26000000: "Knight",
    26000033: "Sparky",
    26000065: "Mighty Miner",
    26000067: "Elixir Golem",
    26000074: "Golden Knight",
    26000077: "Monk",
    26000083: "Mother Witch",
    26000087: "Phoenix",
    26000093: "Little Prince",
    26000099: "Goblinstein",
    26000103: "Boss Bandit",
    27000010: "Furnace",
    27000013: "Goblin Drill",
    28000018: "Royal Delivery",
    28000023: "Void",
    28000025: "Spirit Empress",
    28000026: "Vines",
}


def players_of(batch, seed=0):
    batch.reset(seeds=np.array([seed]))
    return json.loads(batch.engine_in(0).state_json())["players"]


@pytest.mark.parametrize(
    "pasted",
    [
        LINK,
        INNER,
        f"https://link.clashroyale.com/deck/de?deck={IDS}&id=2UJ99VGP8",
        f"link.clashroyale.com/deck/en?id=ABC&deck={IDS}",
        f"https://link.clashroyale.com/en/?{quote(INNER, safe='')}",
        f"https://example.com/redirect?q={quote(quote(LINK, safe=''), safe='')}&v=1",
        LINK.replace("&", "&amp;"),
        LINK.replace(";2", ";\N{ZERO WIDTH SPACE}2"),
        LINK.replace(";27", ";\r\n27"),
        f"Try this deck, it is great: <{LINK}>. 3 crowns!\r\n",
        f"[{LINK}]({LINK})",
        f'\N{BOM}"https://link.clashroyale.com/deck/en?deck={IDS};", 100% wins',
        "https://royaleapi.com/decks/stats/hog-rider,musketeer,cannon,ice-golem,skeletons,"
        "ice-spirit,fireball,the-log?lang=en",
        IDS,
        [int(each) for each in IDS.split(";")],
        [LINK],
    ],
)
def test_a_link_gives_its_deck_as_people_paste_it(pasted):
    assert deck_names(pasted) == HOG.split(",")


def test_the_games_ids_name_the_right_cards():
    assert {number: card_with_id(number).name for number in KNOWN_IDS} == KNOWN_IDS


def test_a_pool_takes_links_in_a_list_or_a_line_for_each():
    other = LINK.replace("26000021", "26000003")
    wanted = deck_sources(None, None, [HOG, HOG.replace("Hog Rider", "Giant")])
    assert deck_sources(None, None, [LINK, other]) == wanted
    assert deck_sources(None, None, f"Hog: {LINK}\nGiant: {other}\n") == wanted


def test_a_pool_may_mix_decks_sets_of_cards_and_random():
    batch, hog = make_batch(ENV, 1, pool=[HOG, f"{HOG},Zap,Bats", "random"]), {*HOG.split(",")}
    decks = [
        {cards()[card].name for card in each["deck"]}
        for seed in range(30)
        for each in players_of(batch, seed)
    ]
    kinds = [(deck == hog) + (deck < hog | {"Zap", "Bats"}) for deck in decks]
    assert min(map(kinds.count, range(3))) > 10 and {*map(len, decks)} == {8}


def test_a_links_slots_mark_evolutions_unless_it_is_an_events():
    marked = deck_names(LINK.replace("slots=0;0;0", "slots=1;1;0"))
    assert marked[:3] == ["Hog Rider", "Evo Musketeer", "Cannon"]
    assert deck_names(LINK.replace("0;0;0;0;0;0;0;0", "1;1;1;1;1;1;1;1")) == HOG.split(",")


def test_another_tower_troop_is_not_dropped_in_silence():
    with pytest.warns(UserWarning, match="159000001.*Tower Princess"):
        assert deck_names(LINK.replace("159000000", "159000001")) == HOG.split(",")


@given(
    st.text("%&;=,.26x \n\N{BOM}\N{ARABIC-INDIC DIGIT ONE}", max_size=30),
    st.integers(0, len(LINK)),
    st.integers(0, 12),
)
@pytest.mark.filterwarnings("ignore:.*tower troop")
def test_a_damaged_link_is_a_deck_or_a_named_error(noise, at, cut):
    try:
        assert len(deck_names(LINK[:at] + noise + LINK[at + cut :])) == 8
    except SparringError as error:
        assert len(str(error)) < 1000


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((each, "Evo Knight") for each in ("evolved knight", "Knight (Evo)", "knight-ev1")),
        *((each, "Hero Knight") for each in ("HERO Knight", "knight-hero")),
        *((each, "Knight 14") for each in ("Knight 14", "Knight (level 14)", "Knight Lv.14")),
        ("Knight Evolution: 9", "Evo Knight 9"),
        ("Battle Healer 12", "Battle Healer 12"),
    ],
)
def test_a_name_may_say_its_form_and_level(written, meant):
    assert deck_names(HOG.replace("Hog Rider", written))[0] == meant


def test_every_cards_name_reads_back_as_itself():
    for card in cards():
        rest = [name for name in (*HOG.split(","), "Zap") if name != card.name][:7]
        assert deck_names([card.name, *rest])[0] == card.name


def test_forms_and_levels_reach_the_engine():
    deck = "Evo Knight 16,Hero Giant,Archers,Minions,Fireball,Zap,Cannon,Monk"
    batch = make_batch(ENV, 1, deck=deck, level=9, opponent_tower_level=14)
    blue, red = players_of(batch)
    assert [row[0] for row in blue["evo"]] == [find_card("Knight").id]
    assert {cards()[row[3]].name for row in blue["abilities"]} == {"Giant", "Monk"}
    # A princess tower's hitpoints in the game, at levels 9 and 14.
    assert (blue["tower_hp"][1], red["tower_hp"][1]) == (2534, 4032)
    levels = {}
    while len(levels) < 4:
        batch.step(batch.agent_actions("random"))
        units = json.loads(batch.engine_in(0).state_json())["entities"]
        levels |= {cards()[row[3]].name: row[21] for row in units if row[3] >= 0}
    assert levels == {name: {"Knight": 16, "Monk": 11}.get(name, 9) for name in levels}
    assert "Knight" in levels and not batch.spec.rotates_seats


def test_a_random_deck_fills_no_more_slots_than_the_game_has():
    batch, counts = make_batch(ENV, 1, deck="random", form_chance=1), set()
    for seed in range(40):
        counts |= {(len(each["evo"]), len(each["abilities"])) for each in players_of(batch, seed)}
    assert {(2, 1), (1, 2)} <= counts and max(map(max, counts)) == 2 and max(map(sum, counts)) == 3


CHAMPIONS = "Monk,Archer Queen,Golden Knight,Mighty Miner"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"deck": LINK[:80]}, "not eight card ids.*put it in quotes"),
        ({"deck": LINK.replace("26000021", "26000200")}, "no card with the id 26000200"),
        ({"deck": LINK.replace("26000021", "26000014")}, "repeats Musketeer"),
        ({"deck": "https://link.clashroyale.com/invite/clan/en?tag=A"}, "no deck in it"),
        ({"deck": f"{LINK} {LINK.replace('26000021', '26000003')}"}, "several links"),
        ({"deck": HOG.replace("Hog", "Evo Hog")}, "no evolution of Hog Rider.*Knight"),
        ({"deck": HOG.replace("Cannon", "Hero Cannon")}, "no hero of Cannon"),
        ({"deck": HOG.replace("Cannon", "Evo Hero Knight")}, "one form"),
        ({"deck": HOG.replace("Log", "Log 8")}, "level of The Log is 8.*from 9 to 16"),
        ({"deck": f"{CHAMPIONS},Zap,Bats,Miner,Giant"}, "4 champions and heroes"),
        ({"pool": f"{CHAMPIONS},Boss Bandit,Zap,Bats,Miner,Giant"}, "too many champions"),
        ({"opponent_level": 17}, "opponent_level is 17.*from 1 to 16"),
        ({"deck": "random", "form_chance": 2}, "from 0 to 1"),
        ({"form_chance": 0.5}, "no deck is drawn"),
    ],
)
def test_a_bad_link_form_or_level_is_named(options, words):
    with pytest.raises(SparringError, match=words):
        gym.make(ENV, **options)
