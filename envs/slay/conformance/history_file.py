"""What a `.run` history says about each floor.

The game writes the basic fields. The Run History Plus mod adds more, which allow more checks.
"""

from __future__ import annotations

from itertools import chain
from typing import Any

from envs.slay.content import table

Entry = dict[str, Any]

NOT_CARDS = ("SKIP", "Singing Bowl")

#: The options, by their place on the page, that each recorded choice stands for. Any other
#: choice is the event's last option, which leaves it.
EVENT_OPTIONS: dict[str, dict[str, tuple[int, ...]]] = {
    "Accursed Blacksmith": {"Forge": (0,), "Rummage": (1,)},
    "Addict": {"Obtained Relic": (0,), "Stole Relic": (1,)},
    "Back to Basics": {"Elegance": (0,)},
    "Beggar": {"Gave Gold": (0,)},
    "Big Fish": {"Banana": (0,), "Donut": (1,)},
    "Colosseum": {"Fight": (0, 0), "Fled From Nobs": (0, 0), "Fought Nobs": (0, 1)},
    "Cursed Tome": {"Obtained Book": (0, 0, 0, 0, 0), "Stopped": (0, 0, 0, 0, 1)},
    "Designer": {
        "Upgrade": (0,),
        "Upgrade Two": (0,),
        "Single Remove": (1,),
        "Transformed Cards": (1,),
        "Upgrade and Remove": (2,),
        "Removal": (2,),
    },
    "Drug Dealer": {"Obtain J.A.X.": (0,), "Became Test Subject": (1,)},
    "Duplicator": {"Copied": (0,)},
    "FaceTrader": {"Touch": (0,), "Trade": (1,)},
    "Falling": {"Removed Skill": (0,), "Removed Power": (1,), "Removed Attack": (2,)},
    "Forgotten Altar": {"Gave Idol": (0,), "Shed Blood": (1,)},
    "Fountain of Cleansing": {"Removed Curses": (0,)},
    "Ghosts": {"Became a Ghost": (0,)},
    "Golden Idol": {"Take Wound": (0, 0), "Take Damage": (0, 1), "Lose Max HP": (0, 2)},
    "Golden Shrine": {"Pray": (0,), "Desecrate": (1,)},
    "Golden Wing": {"Card Removal": (0,), "Gained Gold": (1,)},
    "Liars Game": {"AGREE": (0,)},
    "Living Wall": {"Forget": (0,), "Change": (1,)},
    "Masked Bandits": {"Paid Fearfully": (0,)},
    "MindBloom": {"Fight": (0,), "Upgrade": (1,), "Gold": (2,)},
    "Mushrooms": {"Fought Mushrooms": (0,)},
    "Mysterious Sphere": {"Fight": (0,)},
    "Nest": {"Stole From Cult": (0,)},
    "NoteForYourself": {"Took Card": (0,)},
    "Purifier": {"Purged": (0,)},
    "SecretPortal": {"Took Portal": (0,)},
    "SensoryStone": {"Memory 1": (0,), "Memory 2": (1,)},
    "Shining Light": {"Entered Light": (0,)},
    "The Cleric": {"Healed": (0,), "Card Removal": (1,)},
    "The Joust": {"Bet on Murderer": (0,)},
    "The Library": {"Read": (0,)},
    "The Mausoleum": {"Opened": (0,)},
    "The Moai Head": {"Heal": (0,), "Gave Idol": (1,)},
    "The Woman in Blue": {
        "Bought 1 Potion": (0,),
        "Bought 2 Potions": (1,),
        "Bought 3 Potions": (2,),
    },
    "Tomb of Lord Red Mask": {"Wore Mask": (0,), "Paid": (1,)},
    "Transmorgrifier": {"Transformed": (0,)},
    "Upgrade Shrine": {"Upgraded": (0,)},
    "Vampires": {"Became a vampire (Vial)": (0,), "Became a vampire": (1,)},
    "WeMeetAgain": {"Gave Potion": (0,), "Paid Gold": (1,), "Gave Card": (2,)},
    "Winding Halls": {"Embrace Madness": (0,), "Writhe": (1,)},
    "World of Goop": {"Gather Gold": (0,)},
}
SKULL_WISHES = {"GOLD": 0, "CARD": 1, "POTION": 2}
MAX_EVENT_LENGTH = 12
ALL_THIEVES = ("Looter", "2 Thieves")
MAX_UNCLEAR_FLOORS = 6
JUMP_COST = 100


class Floor:
    """One floor of a history. The lists are used up as it is followed."""

    def __init__(self, record: Entry, number: int) -> None:
        def entries(key: str) -> list[Entry]:
            found = record.get(key, [])
            listed = [found] if isinstance(found, dict) else found
            return [entry for entry in listed if entry["floor"] == number]

        def paired(key: str, floors: str) -> list[str]:
            pairs = zip(record.get(key, []), record.get(floors, []), strict=False)
            return [item for item, floor in pairs if floor == number]

        def per_floor(key: str) -> list[Any]:
            return record.get(key, [])[number - 1 : number] if number else []

        self.number, skipped = number, entries("rewards_skipped")
        #: Its symbol on the map.
        self.room = next(iter(per_floor("path_per_floor")), None)
        self.fights = [fight["enemies"] for fight in entries("damage_taken")]
        self.event = (entries("event_choices") or [_neow(record) if number == 0 else {}])[-1]
        self.campfire = (entries("campfire_choices") or [{}])[0]
        self.card_offers = entries("card_choices")
        self.relics_taken = [relic["key"] for relic in entries("relics_obtained")]
        self.relics_left = [relic for entry in skipped for relic in entry["relics"]]
        self.relics_left += [entry["relicID"] for entry in entries("blue_key_relic_skipped_log")]
        self.potions = [potion["key"] for potion in entries("potions_obtained")]
        self.potions += [potion for entry in skipped for potion in entry["potions"]]
        self.purchases = paired("items_purchased", "item_purchase_floors")
        self.removals = paired("items_purged", "items_purged_floors")
        self.unsold = next(iter(entries("shop_contents")), None)
        self.potions_used = [*chain(*per_floor("potion_use_per_floor"))]
        self.brewed = [*chain(*per_floor("potions_obtained_entropic_brew"))]
        lists = {"hp": "current_hp", "max_hp": "max_hp", "gold": "gold"}
        hero = {name: int(each) for name in lists for each in per_floor(f"{lists[name]}_per_floor")}
        #: HP, max HP and gold on leaving it.
        self.hero = hero if len(hero) == len(lists) else None

    def listed(self, *keys: str) -> list[str]:
        """What the floor's event lists under these keys."""
        return [item for key in keys for item in self.event.get(key, [])]

    def event_options(self) -> list[int]:
        name, choice = self.event.get("event_name"), self.event.get("player_choice", "")
        if name == "Knowing Skull":
            return [SKULL_WISHES[wish] for wish in choice.split()]
        if name == "Scrap Ooze":
            return [0] * MAX_EVENT_LENGTH
        if name == "Dead Adventurer":
            searches = int(next(filter(str.isdigit, choice), "0"))
            return [0] * (MAX_EVENT_LENGTH if self.fights else searches)
        return list(EVENT_OPTIONS.get(str(name), {}).get(choice, ()))


class History:
    def __init__(self, record: Entry) -> None:
        self.record = record
        self.last_floor = int(record["floor_reached"])
        #: Whether the mod's fields are there: what was passed over, and each potion's use.
        self.detailed = "rewards_skipped" in record and "potion_use_per_floor" in record

    def path(self, act: int) -> list[str]:
        """The map's symbols along the way to the act's boss."""
        symbols = "".join(symbol[0] for symbol in self.record["path_taken"])
        acts = symbols.replace("BB", "B").split("B")
        return list(acts[act - 1]) if act <= len(acts) else []

    def floor(self, number: int) -> Floor:
        return Floor(self.record, number)

    def unclear_floors(self) -> list[int]:
        """Where the record does not say whether the hero came away with nothing.

        Thieves may all have fled, if gold did not rise. A chest that gave no relic may have been
        left shut, or opened for its key.
        """
        record, gold = self.record, self.record.get("gold_per_floor", [])
        fights = record["damage_taken"]
        thefts = [int(fight["floor"]) for fight in fights if fight.get("enemies") in ALL_THIEVES]
        floors = [at for at in thefts if 1 < at <= len(gold) and gold[at - 1] <= gold[at - 2]]
        rooms = enumerate(record["path_per_floor"], 1)
        chests = [self.floor(at) for at, room in rooms if room == "T"]
        floors += [each.number for each in chests if not (each.relics_taken or each.relics_left)]
        return floors[:MAX_UNCLEAR_FLOORS]

    def holds_potion(self, floor: int) -> bool:
        """Whether the hero left the floor with one, by the count of those gained and spent."""
        held = 0
        for past in map(self.floor, range(floor + 1)):
            bought = [item for item in past.purchases if item in table("potions")]
            held += len([*bought, *past.brewed, *past.listed("potions_obtained")])
            held -= len(past.potions_used)
        held += sum(potion["floor"] <= floor for potion in self.record["potions_obtained"])
        return held > sum(map(len, self.record.get("potion_discard_per_floor", [])[:floor]))


def _neow(record: Entry) -> Entry:
    """Neow's log, in the words that other events use."""
    log = record.get("neow_bonus_log", {})
    return {
        f"{thing}_{verb}": log.get(f"{thing}{verb.title()}", [])
        for thing in ("cards", "relics")
        for verb in ("obtained", "removed", "transformed", "upgraded")
    }


def find_route(plan: Entry, symbols: list[str], burning_row: int) -> list[int] | None:
    """Columns whose rooms are `symbols`, with as few and as late jumps off the paths as can be.

    A history names the rooms of a path but not their columns. The route passes the burning elite
    if, and only if, `burning_row` is that elite's row.
    """
    rooms = {(x, y): (symbol, exits) for x, y, symbol, exits in plan["map"]}
    burning = plan["burning_elite"] or {}
    routes: list[tuple[int, list[int]]] = [(0, [])]
    for y, wanted in enumerate(symbols):
        extended = []
        for x in (x for (x, row), (symbol, _) in rooms.items() if row == y and symbol == wanted):
            burns = (x, y) == (burning.get("x"), burning.get("y"))
            cost, route = min(
                (cost + (JUMP_COST - y) * (y > 0 and x not in rooms[route[-1], y - 1][1]), route)
                for cost, route in routes
            )
            extended.append((cost + (burns != (y == burning_row)), [*route, x]))
        if not extended:
            return None
        routes = extended
    return min(routes)[1]
