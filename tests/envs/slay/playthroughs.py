"""Random play of every encounter and of whole runs, as a line for each fight or floor.

No agent takes part, so the lines change only with the rules.
"""

import json
import random
import zlib
from pathlib import Path

from _sparring_native import slay

from envs.slay.content import character_row, table

FOLDER = Path(__file__).parent / "data" / "playthroughs"
MAX_FIGHT_MOVES = 60


def random_move(rng, legal, state):
    """It ends its turn seldom, so that cards meet one another."""
    move = rng.choice(legal)
    move = rng.choice(legal) if move == "end" or move.startswith("discard") else move
    if move != "pick_many":
        return move
    select = (seen := state())["select"]
    cards = len(select.get("offer", seen["hand"]))
    count = rng.randint(select.get("min", 0), min(select["max"], cards))
    return " ".join([move, *map(str, sorted(rng.sample(range(cards), count)))])


def digest(state, so_far=0):
    return zlib.crc32(json.dumps(state, sort_keys=True).encode(), so_far)


def own(kind, character):
    return [key for key, row in table(kind).items() if row.get("character") in (None, character)]


def fight_line(character, encounter):
    rng = random.Random(f"{character} {encounter}")
    cards = [key for key, row in table("cards").items() if row.get("character") == character]
    deck = rng.sample(cards, 14) + rng.sample(own("cards", character), 2)
    upgradable = [table("cards")[card]["type"] not in ("Status", "Curse") for card in deck]
    relics = [character_row(character)["relic"], *rng.sample(own("relics", character), 6)]
    setup = {
        "character": character,
        "seed_value": rng.getrandbits(64),
        "encounter": encounter,
        "ascension": rng.choice([0, 10, 20]),
        "hp": 250,
        "deck": [
            card + "+1" * (can and rng.random() < 0.4)
            for card, can in zip(deck, upgradable, strict=True)
        ],
        "relics": [(relic, 0) for relic in dict.fromkeys(relics)],
        "potions": rng.sample(own("potions", character), 3),
    }
    fight, states = slay.Combat(setup), 0
    for _ in range(MAX_FIGHT_MOVES):
        if not fight.outcome:
            fight.apply(random_move(rng, fight.legal(), fight.state))
            states = digest(fight.state(), states)
    end = fight.state()
    return f"{encounter}: {fight.outcome}, turn {end['turn']}, {end['hp']} HP, {states:08x}"


def run_lines(character, ascension):
    """The hero has HP enough to get far."""
    rng = random.Random(f"{character} {ascension}")
    run = slay.Run(rng.getrandbits(64), ascension, character=character)
    while run.screen != "map":
        run.apply(rng.choice(run.legal()))
    run.set_hero({"hp": 9000, "max_hp": 9000})
    while not run.outcome:
        floor, states = run.floor, 0
        while not run.outcome and run.floor == floor:
            if run.screen != "combat":
                run.apply(rng.choice(run.legal()))
                states = digest(run.state(), states)
            elif run.fight_outcome:
                run.finish_fight()
            else:
                run.apply(random_move(rng, run.legal(), run.fight_state))
        hero = run.state()
        yield f"A{ascension}, floor {floor}: {hero['hp']} HP, {hero['gold']} gold, {states:08x}"


def playthrough(character):
    fights = [fight_line(character, encounter) for encounter in table("encounters")]
    return [*fights, *run_lines(character, 0), *run_lines(character, 20)]


def path(character):
    return FOLDER / f"{character}.txt"
