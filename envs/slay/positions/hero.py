"""The hero of a position file, as the fields of CommunicationMod's `game_state`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from _sparring_native import slay

from envs.errors import SparringError
from envs.names import NameIndex
from envs.slay.content import IRONCLAD, character_row, name_of, table
from envs.slay.fights import MAX_HP, MAX_POTION_SLOTS
from envs.slay.lookup import MAX_AMOUNT, MAX_CARDS, Card, copies, find, numbered, read_card
from envs.slay.options import read_character
from envs.slay.positions.keys import Notes, number, tidy_key

MAX_GOLD, POTION_BELT_SLOTS = 30_000, 2
#: The highest number that each relic shows, where its number counts.
COUNTERS = {
    **dict.fromkeys(("Pen Nib", "Nunchaku", "InkBottle"), 9),
    **dict.fromkeys(("Girya", "Tiny Chest", "WingedGreaves", "NeowsBlessing"), 3),
    **dict.fromkeys(("Happy Flower", "Sundial", "Omamori", "Matryoshka"), 2),
    **dict.fromkeys(("Inserter", "Lizard Tail", "MawBank", "NlothsMask"), 1),
    "Incense Burner": 5,
}
#: These count what has been played this turn.
TURN_COUNTERS = {"Velvet Choker": 6, "Pocketwatch": MAX_AMOUNT} | dict.fromkeys(
    ("Kunai", "Shuriken", "Ornamental Fan", "Letter Opener"), 2
)
ONE_USE = ("Lizard Tail", "MawBank", "NlothsMask")
#: The game's counters for a relic that counts nothing, and for one that is used up.
UNCOUNTED, SPENT = -1, -2
LAST_LAMENT_FLOOR = 3
EMPTY_SLOT = "Potion Slot"
KEY_COLOURS = {"ruby": "red", "emerald": "green", "sapphire": "blue"}
_KEYS = NameIndex("key", ((key, colour, key) for key, colour in KEY_COLOURS.items()))


@cache
def starter(character: str, ascension: int) -> dict[str, Any]:
    return slay.Run(0, ascension, character=character).state()


def likeliest_character(rows: Iterable[Mapping[str, Any]]) -> str | None:
    """Whose most of these cards and relics are."""
    owners = Counter(row["character"] for row in rows if row["character"])
    return owners.most_common(1)[0][0] if owners else None


def character_of(keys: Mapping[str, Any], notes: Notes) -> str:
    if "character" in keys:
        return read_character(keys["character"])
    rows = [{"character": "defect"}] * ("orbs" in keys) + [{"character": "watcher"}] * (
        "stance" in keys
    )
    # Anything that cannot be read is refused later, with the character known.
    for key in ("deck", "hand", "draw", "discard", "cards"):
        with suppress(SparringError):
            for text in copies(key, keys.get(key, ()), MAX_CARDS):
                with suppress(SparringError):
                    card = read_card(text, IRONCLAD).id
                    rows += [table("cards")[card]] * (card == read_card(text, "silent").id)
    with suppress(SparringError):
        rows += [find("relics", name) for name, _ in numbered("relics", keys.get("relics", ()))]
    character = likeliest_character(rows) or IRONCLAD
    notes.assume("character", character)
    return character


def read_cards(key: str, given: object, most: int, character: str, notes: Notes) -> list[Card]:
    read = partial(read_card, character=character)
    cards = (notes.known("card", text, read) for text in copies(key, given, most))
    return [card for card in cards if card]


def listed_card(card: Card) -> dict[str, Any]:
    return {key: value for key, value in vars(card).items() if value is not None}


def read_deck(keys: Mapping[str, Any], character: str, ascension: int, notes: Notes) -> list[Card]:
    given = keys.get("deck", starter(character, ascension)["deck"])
    if not (deck := read_cards("deck", given, MAX_CARDS, character, notes)):
        raise SparringError("deck is empty. Give it a card, or leave it out for the starter deck.")
    return deck


def read_hero(
    keys: Mapping[str, Any], character: str, ascension: int, floor: int, notes: Notes
) -> dict[str, Any]:
    """All but the deck."""
    first = starter(character, ascension)
    hp = number("hp", keys["hp"], 1, MAX_HP) if "hp" in keys else 0
    max_hp = number("max_hp", keys.get("max_hp", max(hp, first["max_hp"])), 1, MAX_HP)
    if hp > max_hp:
        raise SparringError(f"hp is {hp}, which is over the max_hp of {max_hp}. Correct one.")
    hp = hp or (first["hp"] if floor == 0 and "max_hp" not in keys else max_hp)
    gold = number("gold", keys.get("gold", first["gold"]), 0, MAX_GOLD)
    own_relic = name_of("relics", character_row(character)["relic"])
    usual = {"hp": hp, "max_hp": max_hp, "gold": gold, "relics": own_relic, "potions": "none"}
    for key in (key for key in usual if key not in keys):
        notes.assume(key, usual[key])
    relics = _relics(keys.get("relics", [own_relic]), character, floor, notes)
    has_belt = any(relic["id"] == "Potion Belt" for relic in relics)
    slots = len(first["potions"]) + POTION_BELT_SLOTS * has_belt
    held = (
        str(key).casefold().removesuffix(" key") for key in copies("keys", keys.get("keys", ()), 3)
    )
    return {
        "current_hp": hp,
        "max_hp": max_hp,
        "gold": gold,
        "relics": relics,
        "potions": _potions(keys.get("potions", ()), character, slots, notes),
        "keys": {_KEYS.find(key): True for key in held},
    }


def check_owner(row: Mapping[str, Any], character: str, notes: Notes) -> None:
    """A mod, or the game's own custom mode, may give anyone anything."""
    if row["character"] not in (None, character) and not notes.modded:
        raise SparringError(
            f"Only the {row['character'].title()} can have {row['name']}, and the character is "
            f"the {character.title()}. Correct one."
        )


def _relics(given: object, character: str, floor: int, notes: Notes) -> list[dict[str, Any]]:
    fresh, relics = slay.env.starting_counters(), {}
    for name, typed in numbered("relics", given):
        if not (row := notes.known("relic", name, partial(find, "relics", character=character))):
            continue
        check_owner(row, character, notes)
        relic, is_given = row["id"], typed is not None and typed is not True
        if relic in relics and "Circlet" not in relic and not notes.modded:
            raise SparringError(f"relics has {row['name']} twice. A hero has each relic once.")
        most = (COUNTERS | TURN_COUNTERS).get(relic, MAX_AMOUNT)
        counter = 0 if relic == "NeowsBlessing" and floor > LAST_LAMENT_FLOOR else fresh[relic]
        if is_given:
            counter = number(f"{row['name']}'s counter", typed, 0, most)
        elif relic in COUNTERS:
            notes.assume(f"{row['name']}'s counter", counter)
        if relic in ONE_USE:
            counter = UNCOUNTED if counter else SPENT
        elif relic == "Ancient Tea Set":
            counter = SPENT if counter else UNCOUNTED
        elif relic in TURN_COUNTERS and not counter:
            counter = UNCOUNTED
        relics[relic] = {"id": relic, "counter": counter}
    return [*relics.values()]


def _potions(given: object, character: str, slots: int, notes: Notes) -> list[dict[str, str]]:
    read = partial(find, "potions", character=character)
    names = copies("potions", given, MAX_POTION_SLOTS)
    names = [name for name in names if tidy_key(name) not in ("", "none", "empty", "potion_slot")]
    held = [row["id"] for name in names if (row := notes.known("potion", name, read))]
    if len(held) > slots and not notes.modded:
        raise SparringError(
            f"potions has {len(held)}, and this hero has room for {slots}. Leave one out, or "
            "check the ascension and Potion Belt."
        )
    return [{"id": potion} for potion in held + [EMPTY_SLOT] * (slots - len(held))]
