"""What a `.run` history says about each floor.

The game writes the basic fields. The Run History Plus mod adds more, which allow more checks.
"""

from __future__ import annotations

from itertools import chain, combinations
from typing import Any

from envs.errors import whole_number
from envs.slay.conformance.runs import seed_of
from envs.slay.content import table

Entry = dict[str, Any]

NOT_CARDS = ("SKIP", "Singing Bowl")
#: The lists whose entries each name their floor, and those whose floors are in a second list.
DATED_LISTS = (
    "blue_key_relic_skipped_log",
    "campfire_choices",
    "card_choices",
    "damage_taken",
    "event_choices",
    "potions_obtained",
    "relics_obtained",
    "rewards_skipped",
    "shop_contents",
)
PAIRED_LISTS = {"items_purchased": "item_purchase_floors", "items_purged": "items_purged_floors"}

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
        "Upgraded Two": (0,),
        "Tried to Upgrade": (0,),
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
#: The order in which a profile meets each act's bosses for the first time.
FIRST_BOSSES = (
    ("The Guardian", "Hexaghost", "Slime Boss"),
    ("Champ", "Automaton", "Collector"),
    ("Awakened One", "Donu and Deca", "Time Eater"),
)
SKULL_WISHES = {"GOLD": 0, "CARD": 1, "POTION": 2}
MAX_EVENT_LENGTH = 12
JUMP_COST = 100
MAX_FLOOR = 57


def plain(card: str) -> str:
    return card.partition("+")[0]


class Floor:
    """One floor of a history. The lists are used up as it is followed."""

    def __init__(self, history: History, number: int) -> None:
        def entries(key: str) -> list[Any]:
            return list(history.by_floor.get((key, number), ()))

        def per_floor(key: str) -> list[Any]:
            return history.record.get(key, [])[number - 1 : number] if number else []

        self.number, skipped = number, entries("rewards_skipped")
        #: Its symbol on the map.
        self.room = next(iter(per_floor("path_per_floor")), None)
        self.fights = [fight.get("enemies") for fight in entries("damage_taken")]
        self.event = (entries("event_choices") or [{} if number else _neow(history.record)])[-1]
        self.campfire = (entries("campfire_choices") or [{}])[0]
        self.card_offers = entries("card_choices")
        self.relics_taken = [relic["key"] for relic in entries("relics_obtained")]
        self.relics_left = [relic for entry in skipped for relic in entry["relics"]]
        self.relics_left += [entry["relicID"] for entry in entries("blue_key_relic_skipped_log")]
        self.potions = [potion["key"] for potion in entries("potions_obtained")]
        self.potions_left = [potion for entry in skipped for potion in entry["potions"]]
        self.purchases, self.removals = entries("items_purchased"), entries("items_purged")
        self.unsold = next(iter(entries("shop_contents")), None)
        self.potions_used = [*chain(*per_floor("potion_use_per_floor"))]
        self.potions_discarded = [*chain(*per_floor("potion_discard_per_floor"))]
        self.brewed = [*chain(*per_floor("potions_obtained_entropic_brew"))]
        self.alchemized = [*chain(*per_floor("potions_obtained_alchemize"))]
        #: The cards that Lesson Learned upgraded.
        self.lessons = [*chain(*per_floor("lesson_learned_per_floor"))]
        at_fire = {self.campfire.get("key"): [self.campfire.get("data")]}
        removed = [*self.listed("cards_removed"), *self.removals, *at_fire.get("PURGE", [])]
        obtained = self.listed("cards_obtained")
        #: The cards picked on each kind of screen.
        self.picks = {
            "remove": removed,
            "bonfire": removed,
            "upgrade": [*self.listed("cards_upgraded"), *at_fire.get("SMITH", [])],
            "transform": self.listed("cards_transformed"),
            "obtain": obtained,
            "duplicate": obtained,
        }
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
        self.seed = seed_of(record["seed_played"])
        self.ascension = int(record["ascension_level"])
        self.last_floor = whole_number("floor_reached", int(record["floor_reached"]), 0, MAX_FLOOR)
        #: Whether the mod's fields are there: what was passed over, and each potion's use.
        self.detailed = "rewards_skipped" in record and "potion_use_per_floor" in record
        self.relic_stats = record.get("relic_stats", {})
        self.by_floor: dict[tuple[str, int], list[Any]] = {}
        for key in DATED_LISTS:
            found = record.get(key, [])
            for entry in [found] if isinstance(found, dict) else found:
                self.by_floor.setdefault((key, int(entry["floor"])), []).append(entry)
        for key, floors in PAIRED_LISTS.items():
            for item, floor in zip(record.get(key, []), record.get(floors, []), strict=False):
                self.by_floor.setdefault((key, int(floor)), []).append(item)

    def floor(self, number: int) -> Floor:
        return Floor(self, number)

    def path(self, act: int) -> list[str]:
        """The map's symbols along the way to the act's boss."""
        symbols = "".join(symbol[0] for symbol in self.record["path_taken"])
        acts = symbols.replace("BB", "B").split("B")
        return list(acts[act - 1]) if act <= len(acts) else []

    def boss(self, act: int) -> str | None:
        """The first that the hero fought in the act."""
        floors = [at for at, room in enumerate(self.record["path_per_floor"], 1) if room == "B"]
        return next(iter(self.floor(floors[act - 1]).fights), None) if act <= len(floors) else None

    def first_bosses(self) -> list[list[str]]:
        """Each set of the recorded bosses that a profile could have met for being new to them."""
        # How many of each act's bosses the profile had met, if that is why this one came.
        met = {
            boss: order.index(boss)
            for act, order in enumerate(FIRST_BOSSES, 1)
            if (boss := self.boss(act)) in order
        }
        bosses, counts = list(met), list(met.values())
        sets: list[list[str]] = [[]]
        for first, end in combinations(range(len(bosses) + 1), 2):
            # Each Ascension takes a win. Mods unlock them early, on a profile that is all new.
            unlocked = first == 0 or counts[first] >= self.ascension
            # No one has met more of Act 2's bosses than of Act 1's.
            in_step = first > 0 or len(bosses) == 1 or (end > 1 and counts[1] <= counts[0])
            sets += [bosses[first:end]] * (unlocked and in_step)
        return sets

    def events_before(self, floor: int) -> list[str]:
        return [
            each["event_name"] for each in self.record["event_choices"] if each["floor"] < floor
        ]

    def holds_potion(self, floor: int) -> bool:
        """Whether the hero left the floor with one, by the count of those gained and spent."""
        held = 0
        for past in map(self.floor, range(floor + 1)):
            bought = [item for item in past.purchases if item in table("potions")]
            gained = [*past.potions, *past.brewed, *past.alchemized, *bought]
            held += len(gained) + len(past.listed("potions_obtained"))
            held = max(0, held - len(past.potions_used) - len(past.potions_discarded))
        return held > 0

    def removed_after(self, floor: int) -> list[str]:
        """The cards that shops, campfires and events took from the deck later on."""
        removed = []
        for later in map(self.floor, range(floor + 1, self.last_floor + 1)):
            removed += later.picks["remove"] + later.picks["transform"]
        return removed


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
