"""The choices between fights that a position file can hold, as fields of a `game_state`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from envs.errors import SparringError, unknown
from envs.names import NameIndex
from envs.slay.content import LAST_ACT, table
from envs.slay.fights import FLOORS_PER_ACT
from envs.slay.lookup import (
    MAX_CARDS,
    Row,
    copies,
    entries,
    find,
    find_among,
    index_of,
    numbered,
    read_card,
    split_upgrades,
)
from envs.slay.positions.hero import MAX_GOLD, check_owner, listed_card, read_cards
from envs.slay.positions.keys import Notes, number, tidy_key
from envs.slay.screens import ROOMS

MAX_CARDS_OFFERED, MAX_BOSS_RELICS, MAX_BLESSINGS = 4, 3, 4
SHELVES = {"cards": 7, "relics": 3, "potions": 3}
#: The middle of the merchant's prices, by rarity or tier.
PRICES = {
    "cards": {"Common": 50, "Uncommon": 75, "Rare": 150},
    "relics": {"Common": 150, "Uncommon": 250, "Rare": 300, "Shop": 150},
    "potions": {"Common": 50, "Uncommon": 75, "Rare": 100},
}
FIRST_REMOVAL_PRICE, NO_REMOVAL = 75, -1
REMOVAL = ("remove", "removal", "card_removal", "remove_a_card", "purge")
#: The engine's number for each grid, and the room in which it is usually met.
GRIDS = {"remove": (0, "?"), "upgrade": (1, "R"), "transform": (2, "?"), "duplicate": (4, "?")}
#: The engine's stage for each page of an event that has a choice.
PAGES = {
    "Golden Idol": (0, 1),
    "Dead Adventurer": (0, 1, 2),
    "Scrap Ooze": tuple(range(9)),
    "Cursed Tome": (0, 4),
    "Colosseum": (1,),
}
#: The events whose terms are rolled.
ROLLED = ("Falling", "N'loth", "WeMeetAgain", "World of Goop", "Dead Adventurer", "Designer")

#: Neow's gifts and costs by the game's ids, in the engine's order.
GIFTS = (
    *("THREE_CARDS", "ONE_RANDOM_RARE_CARD", "REMOVE_CARD", "UPGRADE_CARD", "TRANSFORM_CARD"),
    *("RANDOM_COLORLESS", "THREE_SMALL_POTIONS", "RANDOM_COMMON_RELIC", "TEN_PERCENT_HP_BONUS"),
    *("THREE_ENEMY_KILL", "HUNDRED_GOLD", "RANDOM_COLORLESS_2", "REMOVE_TWO", "ONE_RARE_RELIC"),
    *("THREE_RARE_CARDS", "TWO_FIFTY_GOLD", "TRANSFORM_TWO_CARDS", "TWENTY_PERCENT_HP_BONUS"),
    "BOSS_RELIC",
)
COSTS = {
    "NONE": "$^",
    "TEN_PERCENT_HP_LOSS": r"(lose\s*|-\s*)(\d+%?\s*)?max(imum)?\s*(hp|health)|max hp\s*-\s*\d+",
    "NO_GOLD": r"(lose\s+(all\s+)?|all\s+|no\s+)(of\s+)?(your\s+)?gold",
    "CURSE": r"curse",
    "PERCENT_DAMAGE": r"(\d+%?\s*)?damage|lose\s+\d+%?\s*(hp|health)",
}
#: The words of each gift, as it comes with no cost and with one. The first that fits counts.
GIFT_WORDS = (
    (r"boss|swap", "BOSS_RELIC", None),
    (r"lament|enem|\b1 hp", "THREE_ENEMY_KILL", None),
    (r"potion", "THREE_SMALL_POTIONS", None),
    (r"remov.*(2|two)", None, "REMOVE_TWO"),
    (r"remov", "REMOVE_CARD", "REMOVE_TWO"),
    (r"transform.*(2|two)", None, "TRANSFORM_TWO_CARDS"),
    (r"transform", "TRANSFORM_CARD", "TRANSFORM_TWO_CARDS"),
    (r"upgrade", "UPGRADE_CARD", None),
    (r"rare.*colou?rless", None, "RANDOM_COLORLESS_2"),
    (r"colou?rless", "RANDOM_COLORLESS", "RANDOM_COLORLESS_2"),
    (r"rare.*relic", None, "ONE_RARE_RELIC"),
    (r"relic", "RANDOM_COMMON_RELIC", "ONE_RARE_RELIC"),
    (r"choose.*rare", None, "THREE_RARE_CARDS"),
    (r"rare", "ONE_RANDOM_RARE_CARD", "THREE_RARE_CARDS"),
    (r"250", None, "TWO_FIFTY_GOLD"),
    (r"100", "HUNDRED_GOLD", None),
    (r"gold", "HUNDRED_GOLD", "TWO_FIFTY_GOLD"),
    (r"max(imum)?\s*(hp|health)", "TEN_PERCENT_HP_BONUS", "TWENTY_PERCENT_HP_BONUS"),
    (r"card", "THREE_CARDS", None),
)

MAP_ROWS, MAP_COLUMNS, MIDDLE_COLUMN, MAX_EXITS, MAX_ELITE_ROWS = 15, 7, 3, 3, 10
#: By row, the rooms of a usual path. They follow the rooms that a file gives.
USUAL_PATH = "MM?$M?ERTM?E?MR"
BURNING = "E*"
ROOM_WORDS = {
    "M": ("m", "fight", "monster", "monsters", "enemy", "hallway", "combat"),
    "E": ("e", "elite"),
    BURNING: ("e*", "burning", "burning_elite"),
    "R": ("r", "rest", "campfire", "fire", "rest_site"),
    "$": ("$", "shop", "merchant"),
    "?": ("?", "unknown", "event"),
    "T": ("t", "chest", "treasure"),
}
_SYMBOLS = {word: symbol for symbol, words in ROOM_WORDS.items() for word in words}


@dataclass
class Offer:
    screen: str
    #: The room's symbol, or the game's name for it.
    room: str
    state: dict[str, Any] = field(default_factory=dict)
    #: More fields of the `game_state`.
    fields: dict[str, Any] = field(default_factory=dict)
    #: Words for actions, where the file has its own.
    labels: dict[str, str] = field(default_factory=dict)


def card_reward(given: object, character: str, after_boss: bool, notes: Notes) -> Offer:
    cards = read_cards("cards", given, MAX_CARDS, character, notes)
    if not 0 < len(cards) <= MAX_CARDS_OFFERED:
        raise SparringError(
            f"cards has {len(cards)}, and a reward offers 1 to {MAX_CARDS_OFFERED}. The hero's own "
            "cards go in deck."
        )
    room = "MonsterRoomBoss" if after_boss else "M"
    return Offer("CARD_REWARD", room, {"cards": [*map(listed_card, cards)]})


def boss_relics(given: object, character: str, held: list[str], notes: Notes) -> Offer:
    bosses = (row for row in table("relics").values() if row["tier"] == "Boss")
    index = NameIndex("relic", ((row["name"], row["id"], row) for row in bosses))

    def read(name: object) -> Row:
        if (other := index_of("relics").get(name)) and other["tier"] != "Boss":
            raise SparringError(f"{other['name']} is no boss relic. Correct boss_relics.")
        return find_among("boss relic", name, {"": index}, character)[1]

    names = copies("boss_relics", given, MAX_BOSS_RELICS)
    rows = [row for name in names if (row := notes.known("relic", name, read))]
    if not rows:
        raise SparringError("boss_relics is empty. List the relics in the boss's chest.")
    for row in rows:
        _check_new(row, character, held, notes)
    return Offer("BOSS_REWARD", "TreasureRoomBoss", {"relics": [{"id": row["id"]} for row in rows]})


def campfire(given: object) -> Offer:
    if given is not True:
        raise SparringError(f"campfire is {given!r:.100}. Write campfire = true.")
    return Offer("REST", "R")


def grid(given: object) -> Offer:
    if (kind := tidy_key(given)) not in GRIDS:
        raise unknown("choose", given, GRIDS)
    return Offer("GRID", "R" if GRIDS[kind][1] == "R" else "EventRoom", {"kind": GRIDS[kind][0]})


def shop(given: object, character: str, held: list[str], notes: Notes) -> Offer:
    indexes = {kind: index_of(kind, character) for kind in SHELVES}

    def read(name: object) -> tuple[str, Row]:
        plain = split_upgrades(name)[0] if isinstance(name, str) else name
        return find_among("ware", plain, indexes, character)

    state: dict[str, Any] = {kind: [] for kind in SHELVES}
    for name, price in _wares(given):
        if tidy_key(name) in REMOVAL:
            price = FIRST_REMOVAL_PRICE if price is None or price is True else price
            is_sold = price is not False
            state["purge_cost"] = number("remove", price, 0, MAX_GOLD) if is_sold else NO_REMOVAL
        elif found := notes.known("ware", name, read):
            kind, row = found
            if kind == "relics":
                _check_new(row, character, held, notes)
            if price is None:
                price = PRICES[kind].get(row.get("rarity") or row["tier"], PRICES[kind]["Rare"])
                notes.assume(f"{row['name']}'s price", price)
            ware = listed_card(read_card(name, character)) if kind == "cards" else {"id": row["id"]}
            state[kind].append(ware | {"price": number(f"{name}'s price", price, 0, MAX_GOLD)})
    for kind, most in SHELVES.items():
        if len(state[kind]) > most:
            raise SparringError(f"shop has {len(state[kind])} {kind}. A shop sells at most {most}.")
    if "purge_cost" not in state:
        state["purge_cost"] = FIRST_REMOVAL_PRICE
        notes.assume("the price of a removal", FIRST_REMOVAL_PRICE)
    return Offer("SHOP_SCREEN", "$", state)


def _wares(given: object) -> list[tuple[Any, Any]]:
    """The wares may also be grouped, under `cards`, `relics` and `potions`."""
    wares = []
    for name, price in numbered("shop", given):
        wares += numbered(f"shop.{name}", price) if tidy_key(name) in SHELVES else [(name, price)]
    return wares


def _check_new(relic: Row, character: str, held: list[str], notes: Notes) -> None:
    check_owner(relic, character, notes)
    if relic["id"] in held and not notes.modded:
        raise SparringError(f"{relic['name']} is on offer, but the hero has it. Correct one.")


def event(keys: Mapping[str, Any], act: int, hero: Mapping[str, Any], notes: Notes) -> Offer:
    row = find("events", keys["event"])
    if row["pool"] == "Neow":
        raise SparringError('List what Neow offers, as neow = ["remove a card", "100 gold"].')
    if act == LAST_ACT or (row["pool"].startswith("Act") and row["pool"] != f"Act {act}"):
        raise SparringError(f"{row['name']} is no event of Act {act}. Correct the floor.")
    pages = PAGES.get(row["id"], (0,))
    page = number(f"The page of {row['name']}", keys.get("page", 1), 1, len(pages))
    if len(pages) > 1 and "page" not in keys:
        notes.assume("page", page)
    if row["id"] in ROLLED and "wants" not in keys:
        notes.assume("what the event asks for", "as its choices show")
    wants = [_wanted(thing, hero) for thing in copies("wants", keys.get("wants", ()), 3)]
    return Offer(
        "EVENT", "EventRoom", {"event_id": row["id"], "stage": pages[page - 1], "wants": wants}
    )


def _wanted(thing: object, hero: Mapping[str, Any]) -> str:
    """A sum of gold, the id of something that the hero has, or Dead Adventurer's killer."""
    if gold := re.fullmatch(r"(\d{1,5})(\s*gold)?", str(thing).strip(), re.I):
        return gold[1]
    tables = {"deck": "cards", "relics": "relics", "potions": "potions"}
    rows = [table(kind).get(each["id"]) for key, kind in tables.items() for each in hero[key]]
    rows += [{"id": name, "name": name} for name in ("Gremlin Nob", "Lagavulin", "Sentries")]
    index = NameIndex("thing", ((row["name"], row["id"], row) for row in rows if row))
    name = split_upgrades(thing)[0] if isinstance(thing, str) else thing
    return str(find_among("thing that is wanted", name, {"": index}, "")[1]["id"])


def neow(given: object) -> Offer:
    if not isinstance(given, list | tuple) or not 0 < len(given) <= MAX_BLESSINGS:
        raise SparringError(
            f"neow is {given!r:.100}. List up to {MAX_BLESSINGS} offers, as neow = "
            '["remove a card", "100 gold", "a curse, for a rare relic", "boss relic"].'
        )
    state = {"event_id": "Neow Event", "blessings": [_blessing(str(each)[:200]) for each in given]}
    return Offer("EVENT", "NeowRoom", state)


def _blessing(text: str) -> tuple[int, int]:
    ids, words = re.findall(r"\w+", text), text.casefold()
    if gift := next((each for each in ids if each in GIFTS), None):
        return GIFTS.index(gift), next((at for at, cost in enumerate(COSTS) if cost in ids), 0)
    cost = next((at for at, found in enumerate(COSTS.values()) if re.search(found, words)), 0)
    words = re.sub([*COSTS.values()][cost], "", words)
    gifts = next((gifts for found, *gifts in GIFT_WORDS if re.search(found, words)), None)
    if gifts is None:
        raise SparringError(
            f"Cannot read Neow's offer {text!r}. Write it as the game does, or as in 'remove a "
            "card', 'common relic', '100 gold', 'lose all gold, for a rare card' or 'boss relic'."
        )
    if (gift := gifts[cost > 0]) is None:
        fix = "Leave its cost out" if cost else "Add it: a curse, damage, all gold or max HP"
        raise SparringError(
            f"Neow's offer {text!r} comes with {'no' if cost else 'a'} cost. {fix}."
        )
    return GIFTS.index(gift), cost


def read_paths(given: object) -> list[list[str]]:
    if not isinstance(given, list | tuple) or not 0 < len(given) <= MAP_COLUMNS:
        raise SparringError(
            f"paths is {given!r:.100}. List the rooms along each way on, as paths = "
            '["fight ? campfire", "elite campfire"].'
        )
    return [_rooms(path) for path in given]


def _rooms(path: object) -> list[str]:
    if isinstance(path, str):
        joined = re.sub(r"(?i)(burning|rest) (elite|site)", r"\1_\2", path[:400])
        path = [word for word in re.split(r"[\s,;>\u2192-]+", joined) if word]
    rooms = []
    for word, _ in entries("A path", path):
        if tidy_key(word) in _SYMBOLS:
            rooms.append(_SYMBOLS[tidy_key(word)])
        elif re.fullmatch(r"(E\*|[MERT$?])+", str(word)):
            rooms += re.findall(r"E\*|.", word)
        else:
            raise unknown("room", word, [*(ROOMS[each] for each in "MER$?T"), "burning elite"])
    if not rooms:
        raise SparringError("A path is empty. Give at least its first room.")
    return rooms


def paths(ways: list[list[str]], act: int, floor: int, notes: Notes) -> Offer:
    """A map with a lane for each way."""
    row = floor - FLOORS_PER_ACT * (act - 1) - 1
    left, most = MAP_ROWS - 1 - row, MAX_EXITS if row >= 0 else MAP_COLUMNS
    if act == LAST_ACT or left <= 0:
        raise SparringError(f"From floor {floor} there is only one way on. Correct the floor.")
    if len(ways) > most:
        raise SparringError(f"paths has {len(ways)} ways, and a room leads to at most {most}.")
    if (longest := max(map(len, ways))) > left:
        raise SparringError(
            f"A path has {longest} rooms, but from floor {floor} the boss is behind {left}. "
            "Leave the boss out, or correct the floor."
        )
    if min(map(len, ways)) < left:
        notes.assume("the rooms after those in paths", "a usual path")
    columns = [x + (MIDDLE_COLUMN - 1) * (row >= 0) for x in range(len(ways))]
    nodes = [_node(MIDDLE_COLUMN, y, USUAL_PATH[y], [MIDDLE_COLUMN]) for y in range(row)]
    nodes += [_node(MIDDLE_COLUMN, row, USUAL_PATH[row], columns)] * (row >= 0)
    for x, way in zip(columns, ways, strict=True):
        rooms = [*way, *USUAL_PATH[row + 1 + len(way) :]]
        nodes += [_node(x, y, room, [x]) for y, room in enumerate(rooms, row + 1)]
    if len({node["y"] for node in nodes if node["symbol"] == "E"}) > MAX_ELITE_ROWS:
        raise SparringError("paths has more elites than an act can. Correct it.")
    words = ROOMS | {BURNING: "burning elite"}
    labels = {
        f"map {x}": f"Path {at}: {', '.join(words[room] for room in way)}"
        for at, (x, way) in enumerate(zip(columns, ways, strict=True), 1)
    }
    state = {"first_node_chosen": row >= 0, "current_node": {"x": MIDDLE_COLUMN, "y": row}}
    return Offer("MAP", "", state, {"map": nodes}, labels)


def _node(x: int, y: int, room: str, exits: list[int]) -> dict[str, Any]:
    children = [{"x": to} for to in exits]
    return {"x": x, "y": y, "symbol": room[0], "burning": room == BURNING, "children": children}
