"""Position files."""

import tomllib
from itertools import islice

import pytest
from _sparring_native import slay

from envs.errors import SparringError
from envs.slay.batch import CombatBatch
from envs.slay.content import CHARACTERS, table
from envs.slay.positions import Position, make_position, read_position
from tests.docs.pages import blocks
from tests.envs.slay.positions.writing import fights, written

FIGHT = {"hand": ["Strike"], "monsters": ["jaw worm"]}


def fight(**keys):
    return make_position(**FIGHT | keys).run.fight_state()


def monster(name, **keys):
    return {"monsters": [{"name": name, **keys}]}


def labels(**keys):
    position = make_position(**keys)
    return [*map(position.label, position.actions)]


@pytest.mark.parametrize("seed", range(4))
def test_a_fight_that_is_written_down_is_the_fight_that_was_on_the_screen(seed):
    def seen(run):
        state = run.fight_state()
        for each in state["monsters"]:
            each["powers"].pop("Stasis", None)  # Its card is not written.
            each.pop("move")  # The Mystic's two buffs look alike.
        hidden = {"rng": 0, "known_top": 0, "potions": [*filter(None, state["potions"])]}
        return state | hidden | {"draw": sorted(state["draw"])}

    for run in islice(fights(seed, CHARACTERS[seed], 20 * (seed % 2), every=20), 30):
        if "intent" in (keys := written(run))["monsters"][0]:
            assert seen(make_position(**keys).run) == seen(run)


@pytest.mark.parametrize(
    "deck",
    [
        ["strike x2", "BASH+", "shrug"],
        "2 Strikes, Bash+1; Shrug It Off",
        {"Strike_R": 2, "bash +": 1, "shrug-it-off": 1},
        ["2x Strike", "Bash+ x1", "shrug it"],
        ["Strike (x2)", "+Bash", "Shrug"],
    ],
)
def test_a_deck_is_read_as_players_type_it(deck):
    cards = make_position(deck=deck).run.state()["deck"]
    assert cards == ["Strike_R", "Strike_R", "Bash+1", "Shrug It Off"]


def test_a_name_that_ends_like_a_count_is_still_that_name():
    state = make_position(deck=["Flex 2"], relics=["Frozen Egg 2", "Chemical X"]).run.state()
    assert state["deck"] == ["Flex", "Flex"]
    assert [relic for relic, _ in state["relics"]] == ["Frozen Egg 2", "Chemical X"]


def test_keys_may_have_any_case_and_stand_under_headings():
    typed = {"Player": {"Class": "The Silent", "Max HP": 60}, "fight": {"Enemies": "cultist"}}
    plain = make_position(character="silent", max_hp=60, monsters=["Cultist"], hand=[])
    assert read_position(typed | {"hand": []}) == plain


def test_the_character_is_whoever_has_these_cards():
    position = make_position(deck=["Strike x4", "Glacier"])
    assert position.run.state()["deck"][0] == "Strike_B"
    assert "character: defect" in position.defaults


@pytest.mark.parametrize(
    ("name", "intent", "move", "turn", "powers"),
    [
        ("nob", "attack 14", "Rush", 2, {"Anger": 2}),
        ("nob", "buff", "Bellow", 1, {}),
        ("jaw worm", 7, "Thrash", 2, {}),
        ("jaw worm", "attack 14", "Chomp", 1, {"Strength": 3}),
        ("cultist", "dark strike", "Dark Strike", 2, {"Ritual": 3}),
        ("hexaghost", "2x6", "Inferno", 9, {}),
        ("hexaghost", "7 x 6", "Divider", 2, {}),
        ("hexaghost", "2x5", "Tackle", 4, {}),
        ("lagavulin", "asleep", "Sleep", 1, {"Metallicize": 8}),
        ("lagavulin", "ATTACK 18", "Attack", 4, {}),
        ("guardian", "roll attack", "Roll Attack", 2, {"Sharp Hide": 3}),
        ("byrd", "headbutt", "Headbutt", 2, {}),
        ("transient", "attack 50", "Attack", 3, {"Fading": 3, "Shifting": 1}),
    ],
)
def test_an_intent_gives_the_move_the_turn_and_the_powers(name, intent, move, turn, powers):
    state = fight(**monster(name, intent=intent))
    (shown,) = state["monsters"]
    assert (shown["move"], state["turn"], shown["powers"]) == (move, turn, powers)


def test_an_intents_number_is_the_one_on_the_screen():
    keys = {"stance": "wrath", "powers": "vuln 1", "hp": 50, "hand": []}
    run = make_position(**keys | monster("jaw worm", intent="attack 33")).run
    assert run.fight_state()["monsters"][0]["powers"] == {}
    run.apply("end")
    assert run.fight_state()["hp"] == 50 - 33


def test_what_is_written_about_cards_and_relics_counts_in_play():
    keys = {"relics": ["pen nib 9"], "energy": 0, "powers": {"strength": 1}}
    run = make_position(**keys, hand=["Claw (damage 7)"], **monster("cultist", hp=50)).run
    run.apply("play 0 0")
    assert run.fight_state()["monsters"][0]["hp"] == 50 - 2 * (7 + 1)


def test_the_rest_of_the_deck_is_the_draw_pile_and_is_said_to_be():
    keys = {"deck": "Strike x3, Bash, Demon Form", "discard": ["Bash+"], "powers": "demon form 2"}
    position = make_position(**FIGHT | keys)
    assert position.run.fight_state()["draw"] == ["Strike_R"] * 2
    assert {"draw: the rest of the deck (Strike x2)", "energy: 3"} <= {*position.defaults}
    assert not any(each.startswith(("deck", "discard")) for each in position.defaults)


def test_each_choice_of_the_manual_offers_what_it_lists():
    (block,) = (each for each in blocks("docs/reference/positions.md") if "neow =" in each.text)
    offered = {
        key: labels(**{key: value}, gold=200) for key, value in tomllib.loads(block.text).items()
    }
    expected = {
        "cards": ["Pommel Strike", "Anger+", "Shrug It Off", "Leave"],
        "paths": ["fight, unknown, campfire", "elite, campfire, chest", "shop, fight"],
        "shop": ["Inflame for 74", "Vajra for 151", "Fire Potion for 52", "card for 100", "Leave"],
        "campfire": ["Rest", "Upgrade"],
        "choose": ["Strike", "Defend", "Bash"],
        "event": ["heal 26", "5 max HP", "Regret"],
        "boss_relics": ["Snecko Eye", "Sozu", "Black Blood", "Leave"],
        "neow": ["remove 1", "100 gold", "lose 8 max HP, choose 1 of 3 rare cards", "boss relic"],
    }
    assert offered.keys() == expected.keys()
    for key, words in expected.items():
        assert all(word in label for word, label in zip(words, offered[key], strict=True))


def test_a_path_leads_through_its_rooms():
    run = make_position(paths=["M", "$ E"], floor=20).run
    for action, room in (("map 3", "$"), ("leave", "$"), ("map 3", "E")):
        run.apply(action)
        assert run.room == room
    assert table("encounters")[run.encounter]["act"] == 2


def test_an_event_asks_for_what_is_written():
    keys = {"deck": "Strike, Anger, Clash+", "potions": "fire, block", "gold": 150}
    found = labels(event="we meet again", wants=["clash+", "block potion", 77], **keys)
    assert all(want in label for want, label in zip(("Block", "77", "Clash+"), found, strict=False))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"hpp": 3}, "Unknown key 'hpp'. Did you mean 'hp'"),
        ({"deck": ["demn form"]}, "Unknown card 'demn form'. Did you mean 'Demon Form'"),
        ({"deck": ["Snapshot"]}, "Unknown card 'Snapshot'.*modded"),
        ({"relics": ["egg"]}, "unclear. Write one of: Frozen Egg, Molten Egg, Toxic Egg"),
        ({"hp": 81, "max_hp": 80}, "hp is 81, which is over the max_hp of 80"),
        ({"hp": 0}, "hp is 0"),
        ({"floor": 20, "act": 1}, "Floor 20 is in Act 2"),
        ({"floor": 3, "boss": "champ"}, "boss of Act 2"),
        ({"ascension": 11, "potions": "fire x3"}, "room for 2"),
        ({"relics": ["Vajra", "vajra"]}, "Vajra twice"),
        ({"relics": ["Pen Nib 12"]}, "Pen Nib's counter is 12"),
        ({"character": "silent", "relics": ["Cracked Core"]}, "Only the Defect"),
        ({"deck": ["Wound+"]}, "upgrades in 'Wound\\+'"),
        ({"campfire": True, "cards": ["Anger"]}, "cards and campfire"),
        ({"cards": ["Strike x5"]}, "own cards go in deck"),
        ({"hand": ["Strike"]}, "hand goes with monsters"),
        ({"monsters": ["nob"]}, "no hand"),
        ({"boss_relics": ["Vajra"]}, "no boss relic"),
        ({"event": "Big Fish", "floor": 30}, "no event of Act 2"),
        ({"event": "N'loth"}, "2 relics"),
        ({"neow": ["250 gold"]}, "comes with a cost"),
        ({"paths": ["M M M"], "floor": 14}, "3 rooms"),
        ({"cards": ["Anger"], "floor": 50}, "last boss is dead"),
        (FIGHT | {"hand": ["Strike x11"]}, "from 0 to 10"),
        (FIGHT | {"energy": -1}, "energy is -1"),
        (FIGHT | {"character": "ironclad", "stance": "calm"}, "only the Watcher"),
        (FIGHT | {"orbs": "frost x3", "orb_slots": 2}, "orbs has 3"),
        (FIGHT | {"powers": "poison 3"}, "hero cannot have Poison"),
        (FIGHT | monster("gremlin"), "Fat Gremlin, Gremlin Leader, Gremlin Nob"),
        (FIGHT | monster("nob", hp=0), "No monster is alive"),
        (FIGHT | monster("nob", hp=500), "at most 86"),
        (FIGHT | monster("nob", intent="sleep"), r"no intent 'sleep'.*Rush \(attack\)"),
        (FIGHT | monster("nob", intent="attack 3"), r"can show Rush \(Attack 14\)"),
        (FIGHT | monster("slime boss", hp=20, intent="slam"), "can show Split"),
        (FIGHT | monster("nob", powers="flight 3"), "cannot have Flight"),
        (FIGHT | monster("nob", energy=3), "Move the monsters to the end"),
        (FIGHT | monster("heart") | {"floor": 3}, "fight of Act 4"),
        (FIGHT | {"monsters": ["nob", "time eater"]}, "Nob and Time Eater are never in one fight"),
        (FIGHT | {"focus": 2}, 'Write powers = { "Focus"'),
        (FIGHT | monster("nob", vulnerable=2), 'Write powers = { "Vulnerable"'),
    ],
)
def test_a_position_that_cannot_be_says_what_is_wrong(keys, message):
    with pytest.raises(SparringError, match=message):
        make_position(**keys)


def test_a_mods_things_are_left_out_and_named():
    position = make_position(deck="Strike, Snapshot", relics=["Old Locket"], modded="leave out")
    assert position.run.state()["deck"] == ["Strike_R"]
    assert ["Old Locket" in position.left_out[0], "Snapshot" in position.left_out[1]] == [True] * 2
    assert "hermit:Dive" in make_position(deck="Strike, hermit:Dive").caveats()


def test_runs_that_differ_only_in_secrets_are_one_position():
    for run in islice(fights(1, "silent", 0, every=40), 5):
        (other := run.copy()).resample(99)
        assert other.fight_state()["rng"] != run.fight_state()["rng"]
        assert Position.of(other) == Position.of(run)
    assert make_position(**FIGHT, hp=5) != make_position(**FIGHT, hp=6)
    piles = [
        make_position(**FIGHT, draw=pile, deck="Bash") for pile in ("Bash, Anger", "Anger, Bash")
    ]
    assert piles[0] == piles[1]
    with_eye = make_position(**FIGHT, relics=["Frozen Eye"])
    assert "Next to be drawn" not in with_eye.text() and "Frozen Eye" in with_eye.caveats()


@pytest.mark.parametrize(("floor", "ascension"), [(0, 0), (30, 5), (45, 20), (53, 20)])
def test_a_run_goes_on_from_any_floor_to_its_last_boss(floor, ascension):
    keys = {"floor": floor, "ascension": ascension, "keys": "red, green, blue", "hp": 999}
    run = make_position(**keys).world(3)
    while not run.outcome:
        run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())
    assert (run.outcome, run.encounter) == ("win", "The Heart")
    assert run.floor <= 55 + (ascension == 20)


@pytest.mark.parametrize("offer", [{}, {"campfire": True}, {"cards": "Anger"}, {"event": "Lab"}])
def test_a_made_up_map_forces_no_elite_on_the_hero(offer):
    for floor in (floor for floor in range(2, 49) if 1 < floor % 17 < 15):
        run = make_position(floor=floor, ascension=15, **offer).run
        rooms = {(x, y): (symbol, exits) for x, y, symbol, exits in run.act_plan()["map"]}
        x, row = run.position
        columns = {x}
        for y in range(row, 14):
            exits = {to for each in columns for to in rooms[each, y][1]}
            columns = {to for to in exits if rooms[to, y + 1][0] != "E"}
        assert columns, floor


@pytest.mark.parametrize(
    ("keys", "powers"),
    [
        ({"relics": "Vajra", "powers": "weak 1"}, {"Strength": 1, "Weakened": 1}),
        ({"relics": "Vajra, Bronze Scales", "powers": "strength 0"}, {"Thorns": 3}),
        ({"relics": "Vajra", "powers": "strength 4"}, {"Strength": 4}),
        ({"relics": "Mutagenic Strength", "turn": 2}, {}),
    ],
)
def test_what_a_relic_gives_for_the_whole_fight_stays_unless_it_is_written(keys, powers):
    assert make_position(**FIGHT | keys).run.fight_state()["powers"] == powers


def test_energy_may_be_written_as_the_game_shows_it():
    assert make_position(**FIGHT | {"energy": "2/3"}).run.fight_state()["energy"] == 2


def test_a_deck_can_face_any_fight_in_the_engine_or_the_env():
    position = make_position(deck="Strike x9, Anger (bottled)", hp=33, encounter="nob")
    for encounter, row in table("encounters").items():
        run = position.facing(encounter, 1)
        assert (run.encounter, run.act, run.fight_state()["hp"]) == (encounter, row["act"], 33)
    batch = CombatBatch(1, fight=position.fight_option())
    batch.reset()
    assert all(word in batch.render(0) for word in ("Gremlin Nob", "33/80", "Anger (0)"))


def test_keys_that_are_passed_take_the_files_place(tmp_path):
    (path := tmp_path / "a.toml").write_text('hp = 9\nhand = []\nmonsters = ["cultist"]', "utf-16")
    assert read_position(path, hp=7).run.fight_state()["hp"] == 7
    assert read_position(path, encounter="nob") == make_position(hp=9, encounter="nob")
    assert read_position(slay.Run(1)).kind == "choice"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"hp = ", "not valid TOML.*has a value"),
        (b"floor = 3\nhp = 31/80", "Put quotes round .*: hp = 31/80"),
        (b'hand = ["Bash", Strike x2]', "Put quotes round"),
        (b"hp: 31", "Put = between"),
        ("character = \u201csilent\u201d".encode(), "straight quotes"),
        (b'hand = ["a, b" "c"]', "Correct that line"),
        (rb"{\rtf1 hp = 3}", "plain text"),
        (b"<!doctype html>", "record it as a .replay"),
        (b'{"floor_num": 3', "cut short"),
        (b'{"master_deck": []}', "history"),
        (b"hpp = 3", r"a\.toml: Unknown key"),
    ],
)
def test_a_file_that_holds_no_position_is_named(data, message, tmp_path):
    (path := tmp_path / "a.toml").write_bytes(data)
    with pytest.raises(SparringError, match=message):
        read_position(path)
