"""Checks a `.run` file's record, and evens out what differs between the game's versions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Required, TypedDict, TypeVar

import msgspec
from msgspec import Meta

from envs.errors import SparringError, one_line
from envs.slay.conformance.history_file import MAX_FLOOR, Entry, History
from envs.slay.content import HIGHEST_ASCENSION, table

#: Of any list, and of the floors. Only an endless run comes near it.
MAX_ENTRIES = 2_000
MAX_AT_ONCE, MAX_NAME_LENGTH = 200, 200

T = TypeVar("T")
Many = Annotated[list[T], Meta(max_length=MAX_ENTRIES)]
Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Names = Annotated[list[Name], Meta(max_length=MAX_AT_ONCE)]
FloorNumber = Annotated[int, Meta(ge=0, le=MAX_ENTRIES)]
Amount = Annotated[int, Meta(ge=-(2**31), le=2**31)]


class Dated(TypedDict, total=False):
    """An entry of any of the lists that name their floors."""

    floor: FloorNumber
    key: Name
    data: Name
    enemies: Name
    damage: Amount
    picked: Name
    not_picked: Names
    event_name: Name
    player_choice: str
    damage_taken: Amount
    gold_gain: Amount
    cards_obtained: Names
    cards_removed: Names
    cards_transformed: Names
    cards_upgraded: Names
    relics_obtained: Names
    relics_lost: Names
    potions_obtained: Names


class Record(TypedDict, total=False):
    """What a review reads. The other fields matter only to the replay from the seed."""

    character_chosen: Required[Name]
    floor_reached: Required[FloorNumber]
    master_deck: Required[Many[Name]]
    relics: Many[Name]
    ascension_level: int
    victory: bool
    killed_by: Name
    neow_bonus: Name
    neow_cost: Name
    path_taken: Many[Name]
    path_per_floor: Many[Name | None]
    current_hp_per_floor: Many[Amount]
    max_hp_per_floor: Many[Amount]
    gold_per_floor: Many[Amount]
    boss_relics: Many[Dated]
    campfire_choices: Many[Dated]
    card_choices: Many[Dated]
    damage_taken: Many[Dated]
    event_choices: Many[Dated]
    potions_obtained: Many[Dated]
    relics_obtained: Many[Dated]
    items_purchased: Many[Name]
    item_purchase_floors: Many[FloorNumber]
    items_purged: Many[Name]
    items_purged_floors: Many[FloorNumber]
    potions_floor_usage: Many[FloorNumber]
    green_key_taken_log: FloorNumber
    neow_bonus_log: dict[str, Names | Amount]
    potion_use_per_floor: Many[Names]
    potion_discard_per_floor: Many[Names]
    potions_obtained_alchemize: Many[Names]
    potions_obtained_entropic_brew: Many[Names]
    lesson_learned_per_floor: Many[Names]


#: The keys without which an entry of each list says nothing. Early versions dated no card.
NEEDED = {
    "boss_relics": (),
    "campfire_choices": ("floor", "key"),
    "card_choices": ("floor", "picked", "not_picked"),
    "damage_taken": ("floor",),
    "event_choices": ("floor", "event_name"),
    "potions_obtained": ("floor", "key"),
    "relics_obtained": ("floor", "key"),
}


def read_history(given: Mapping[str, Any], origin: str) -> History:
    """Its record has every list that a review reads, and a room for each floor that it can."""
    # The game's published metrics wrap each run.
    if isinstance(inner := given.get("event"), dict):
        given = inner
    if "map_point_history" in given:
        raise SparringError(f"{origin} is a run of Slay the Spire 2. Give one of the first game.")
    present = _without_nulls(given)
    present |= {
        key: [*map(_without_nulls, present[key])]
        for key in NEEDED
        if isinstance(present.get(key), list)
    }
    try:
        record: Entry = present | dict(msgspec.convert(present, Record, strict=False))
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SparringError(
            f"{origin} is no whole run history: {one_line(error)}. Give a file from the game's "
            "runs folder, as the game wrote it."
        ) from None
    if (character := record["character_chosen"]) not in table("characters"):
        raise SparringError(
            f"{origin} is a run of {character!r}, a character that a mod adds. Give one of the "
            "Ironclad, the Silent, the Defect or the Watcher."
        )
    for key, needed in NEEDED.items():
        record[key] = [each for each in record.get(key, []) if each.keys() >= {*needed}]
    for key, usual in (("seed_played", 0), ("victory", False), ("relics", []), ("path_taken", [])):
        record.setdefault(key, usual)
    record["ascension_level"] = min(max(record.get("ascension_level", 0), 0), HIGHEST_ASCENSION)
    record["path_per_floor"] = _rooms(record)
    record["floors_played"] = record["floor_reached"]
    record["floor_reached"] = min(record["floor_reached"], MAX_FLOOR)
    return History(record)


def _without_nulls(entry: Any) -> Any:
    if not isinstance(entry, Mapping):
        return entry
    return {key: value for key, value in entry.items() if value is not None}


def _rooms(record: Entry) -> list[str | None]:
    """Early versions leave out the last room, and one lists only what each `?` turned out to be."""
    listed, path = record.get("path_per_floor", []), record["path_taken"]
    only_unknowns = len(listed) < record["floor_reached"] - 1 and len(listed) == path.count("?")
    unknowns = iter(listed if only_unknowns else ())
    rooms: list[str | None] = []
    for symbol, following in zip(path, [*path[1:], None], strict=False):
        rooms.append(next(unknowns, "?") if symbol == "?" else symbol[:1])
        if symbol == "BOSS" and following != "BOSS":
            rooms.append(None)
    return (rooms if only_unknowns else listed + rooms[len(listed) :])[: record["floor_reached"]]
