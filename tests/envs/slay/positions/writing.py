"""Writes a run of the engine's down as a player would, and as the game would save it."""

import base64
import json
import random
from itertools import cycle

from _sparring_native import slay, slay_live

from envs.slay.content import card_name, name_of
from envs.slay.positions.fight import LASTING

ROOMS = {"M": "MonsterRoom", "E": "MonsterRoomElite", "B": "MonsterRoomBoss", "R": "RestRoom"}
ROOMS |= {"$": "ShopRoom", "T": "TreasureRoom", "?": "EventRoom", None: "TreasureRoomBoss"}
LEVELS = ("Exordium", "TheCity", "TheBeyond", "TheEnding")
STREAMS = ("card", "event", "merchant", "monster", "potion", "relic", "treasure")


def fights(seed, character, ascension, every=7):
    """Turns of a whole run, in which a hero who cannot die plays at random."""
    run, chance = slay.Run(seed, ascension, 4, character=character), random.Random(seed)
    while not run.outcome:
        if run.screen == "map":
            run.set_hero({"hp": 900, "max_hp": 900})
        if run.screen != "combat":
            run.apply(run.heuristic())
        elif run.fight_outcome or (state := run.fight_state())["turn"] > 7 or state["hp"] < 300:
            run.finish_fight() if run.fight_outcome else run.skip_fight()
        else:
            if "select" not in state and chance.randrange(every) == 0:
                yield run
            run.apply(chance.choice(run.legal()))


def written(run):
    """The keys for a fight, with every name and number as the screen shows it."""
    state, hero = run.fight_state(), slay_live.hero(run)

    def powers(creature):
        return [f"{name_of('powers', power)} {n}" for power, n in creature["powers"].items()]

    def monster(shown):
        hits = f"x{shown['hits']}" if shown["hits"] > 1 else ""
        intent = f"{shown['intent']} {shown['damage']}{hits}" if shown["hits"] else shown["intent"]
        return {
            "name": name_of("monsters", shown["id"]),
            "hp": f"{shown['hp']}/{shown['max_hp']}",
            "block": shown["block"],
            "powers": powers(shown),
        } | ({} if "Runic Dome" in dict(hero["relics"]) else {"intent": intent})

    costs = zip(state["hand"], state["costs"], strict=True)
    keys = {"character": run.character, "ascension": run.ascension, "floor": run.floor}
    keys |= {key: state[key] for key in ("hp", "max_hp", "block", "energy", "turn", "gold")}
    keys |= {pile: [*map(card_name, state[pile])] for pile in ("draw", "discard", "exhaust")}
    return keys | {
        "hand": [card_name(card) + f" (cost {cost})" * (cost >= 0) for card, cost in costs],
        "deck": [*map(card_name, run.state()["deck"])],
        "relics": [f"{name_of('relics', relic)} ({count})" for relic, count in hero["relics"]],
        "potions": [name_of("potions", potion) for potion in hero["potions"] if potion],
        "powers": powers(state) + [f"{each} 0" for each in LASTING if each not in state["powers"]],
        "stance": state.get("stance"),
        "orbs": [f"Dark {n}" if orb == "Dark" else orb for orb, _, n in state.get("orbs", ())],
        "orb_slots": state.get("orb_slots"),
        "monsters": [*map(monster, state["monsters"])],
    }


def autosave(run, seed, **place):
    """The fields of a save, for a run that is about to enter a room or to roll a fight's spoils."""
    state, hero, plan = run.state(), slay_live.hero(run), run.act_plan()
    return {
        "name": "Player",
        "current_health": state["hp"],
        "max_health": state["max_hp"],
        "gold": state["gold"],
        "cards": [{"id": c, "upgrades": ups, "misc": misc} for c, ups, misc in hero["deck"]],
        "relics": [relic for relic, _ in hero["relics"]],
        "relic_counters": [count or -1 for _, count in hero["relics"]],
        "potions": [potion or "Potion Slot" for potion in hero["potions"]],
        "ascension_level": run.ascension,
        "level_name": LEVELS[run.act - 1],
        "floor_num": run.floor,
        "boss": plan["boss"],
        "seed": seed,
        "monster_list": plan["monster_list"],
        "elite_monster_list": plan["elite_list"],
        "event_chances": [0.0, 0.1, 0.03, 0.02],
        "card_random_seed_randomizer": 5,
        "post_combat": False,
        "combat_rewards": None,
        **{f"{name}_seed_count": n for name, n in zip(STREAMS, state["rng"], strict=False)},
        **{f"{tier}_relics": relics for tier, relics in run.relic_pools().items()},
        **place,
    }


def entering(run, seed):
    """Makes the heuristic's move from the map or a boss's rewards, and gives the game's save."""
    save = autosave(run, seed)
    run.apply(run.heuristic())
    x, y = (-1, 15) if run.mapped_room in ("B", None) else run.position
    room = f"com.megacrit.cardcrawl.rooms.{ROOMS[run.mapped_room]}"
    return save | {"floor_num": run.floor, "room_x": x, "room_y": y, "current_room": room}


def obfuscated(save):
    data = save if isinstance(save, bytes) else json.dumps(save, indent=2).encode()
    return base64.b64encode(bytes(a ^ b for a, b in zip(data, cycle(b"key"))))
