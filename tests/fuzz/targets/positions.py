"""Slay's positions: files of keys, autosaves, and the mod's messages as a person's game sends them.

What is accepted is then played on, to the end of a fight and some rooms further.
"""

import json
import random
import tempfile
from itertools import islice
from pathlib import Path

from _sparring_native import slay, slay_search

from envs.errors import SparringError
from envs.slay.content import CHARACTERS, table
from envs.slay.positions import Follower, read_position
from tests.envs.slay.positions.writing import autosave, entering, fights, obfuscated, written
from tests.fuzz.cases import Case, File, json_file, raw_file
from tests.fuzz.targets import mod_messages

NATIVE, MOVES_PLAYED = True, 150
HERO = {"character": "silent", "ascension": 20, "hp": "30/70", "gold": 300, "keys": ["ruby"]}
HERO |= {"relics": ["Pen Nib 9", "Wing Boots", "Sozu"], "deck": "Strike x3, Footwork+, Backflip"}
OFFERS = [
    {"cards": ["catalyst", "dash+"], "floor": 16, "boss": "hexaghost", "final_act": 4},
    {"paths": ["fight ? R", ["burning elite", "$"]], "floor": 40, "act": 3},
    {"shop": {"Accuracy": 70, "Vajra": 150, "Fire Potion": 50, "remove": 75}, "floor": 54},
    {"neow": ["remove a card", "100 gold", "a curse, for a rare relic", "boss relic"]},
    {"monsters": ["gremlin leader", {"name": "mad", "last": "scratch"}], "hand": ["Shiv x2"]},
    {"boss_relics": ["snecko eye", "astrolabe"], "modded": "leave out"},
    {"event": "we meet again", "wants": ["footwork", 60], "potions": ["fire"]},
    {"event": "dead adventurer", "page": 2},
    {"campfire": True},
    {"choose": "transform"},
    {"encounter": "nob"},
]
TOML = b"""hand = ["Zap", "Claw (damage 7)"]
orbs = ["dark 18", "frost"]
played = "Strike"
powers = { focus = -2 }
[[monsters]]
name = "hexa"
intent = "attack 5x2"
"""


def samples():
    yield from (Case({}, [File("json", HERO | offer)]) for offer in OFFERS)
    yield Case({}, [raw_file(TOML)])
    run, rooms = slay.Run(3, 0, 4), set()
    yield Case({}, [File("json", autosave(run, 3))])
    while not run.outcome:
        if run.screen == "map":
            save = entering(run, 3)
            if (room := (run.act, run.screen, run.room)) not in rooms:
                rooms.add(room)
                spoils = [{"type": "GOLD", "amount": 12}, {"type": "RELIC", "id": "Whetstone"}]
                after = {"post_combat": True, "combat_rewards": spoils}
                yield Case({"obfuscated": len(rooms) % 2}, [File("json", save)])
                yield from [Case({}, [File("json", save | after)])] * (run.screen == "combat")
        else:
            run.skip_fight() if run.screen == "combat" else run.apply(run.heuristic())
    for seed, character in enumerate(CHARACTERS * 2):
        for fight in islice(fights(seed, character, 20 * (seed % 2), every=25), 40):
            yield Case({}, [json_file(json.dumps(written(fight)))])
    yield from (Case({}, [File("json", HERO | {"event": event})]) for event in table("events"))
    for case in mod_messages.samples():
        yield from [Case({"followed": True}, case.files)] * (not case.setup.get("logged"))


def check(case):
    follower, accepted = Follower(), bool(case.files)
    for file in case.files:
        try:
            position = (
                follower.read(file.to_bytes()) if case.setup.get("followed") else read(file, case)
            )
        except SparringError:
            accepted = False
        else:
            if position:
                use(position)
    return accepted


def read(file, case):
    hides = case.setup.get("obfuscated") and file.kind == "json" and not file.scars
    data = file.to_bytes()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "position")).write_bytes(obfuscated(data) if hides else data)
        return read_position(path)


def use(position):
    assert position.text() and all(map(position.label, position.actions))
    assert all(line.isprintable() for line in (*position.defaults, *position.left_out))
    assert position.actions or position.kind != "choice"
    try:
        assert hash(position) == hash(position)
        play(position.world(1))
        play(position.facing("sentries"))
    except SparringError as error:  # A pile or a screen may outgrow what the engine holds.
        assert any(word in str(error) for word in ("capacity", "over 64", "more than", "on and on"))


def play(run):
    chance = random.Random(0)
    if run.screen == "combat" and not run.fight_outcome:
        slay_search.position_of(run).fight.heuristic_action()
    for move in range(MOVES_PLAYED):
        if run.outcome:
            break
        if run.screen == "combat" and (run.fight_outcome or move > MOVES_PLAYED // 3):
            run.finish_fight() if run.fight_outcome else run.skip_fight()
        else:
            run.apply(chance.choice(run.legal()))
