"""A fight on demand, described in the names that players use."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from _sparring_native.slay import env as native

from envs.checks import check_known
from envs.errors import SparringError, whole_number
from envs.names import NameIndex
from envs.slay.content import IRONCLAD, LAST_ACT, character_row, table

FIGHT_KEYS = ("encounter", "deck", "relics", "potions", "hp", "max_hp", "gold", "floor")
STARTER_GOLD = 99
USUAL_POTION_SLOTS, MAX_POTION_SLOTS = 3, 5
MAX_CARDS, MAX_UPGRADES, MAX_HP, MAX_GOLD, HIGHEST_COUNTER = 192, 99, 30_000, 10**9, 999
FLOORS_PER_ACT, HIGHEST_FLOOR = 17, 57
#: Where in its act each kind of fight is usually met.
USUAL_FLOORS = {"Weak": 2, "Strong": 8, "Event": 8, "Elite": 10, "Boss": 16}
ACT_FOUR_FLOORS = {"Elite": 54, "Boss": 55}
#: As in `Bash+`, `Searing Blow+3`, `Bash (+)` and `+Bash`.
UPGRADE = re.compile(r"^\+|\+\s*(?P<count>\d{0,3})[)\]]?$")


def read_fight(fight: object, character: str = IRONCLAD) -> tuple[dict[str, Any], int]:
    """The engine's setup for a table of `FIGHT_KEYS`, and its floor."""
    if not isinstance(fight, Mapping):
        raise SparringError(f"fight is {fight!r}. Make it a table of {', '.join(FIGHT_KEYS)}.")
    check_known("fight option", fight, FIGHT_KEYS)
    if "encounter" not in fight:
        raise SparringError('The fight has no encounter. Name one, as encounter = "Gremlin Nob".')
    encounter = find("encounters", fight["encounter"])
    starter = character_row(character)
    given_hp = whole_number("hp", fight.get("hp", starter["max_hp"]), 1, MAX_HP)
    max_hp = whole_number(
        "max_hp", fight.get("max_hp", max(given_hp, starter["max_hp"])), 1, MAX_HP
    )
    setup = {
        "character": character,
        "encounter": encounter["id"],
        "hp": whole_number("hp", fight.get("hp", max_hp), 1, max_hp),
        "max_hp": max_hp,
        "gold": whole_number("gold", fight.get("gold", STARTER_GOLD), 0, MAX_GOLD),
        "deck": _deck(fight.get("deck", starter["deck"]), character),
        "relics": _relics(fight.get("relics", [starter["relic"]])),
        "potions": _potions(fight.get("potions", ())),
    }
    floor = fight.get("floor", _usual_floor(encounter["act"], encounter["kind"]))
    return setup, whole_number("floor", floor, 1, HIGHEST_FLOOR)


def find(kind: str, name: object, character: str = IRONCLAD) -> dict[str, Any]:
    """A row of a content table by its name or game id, whatever the case and punctuation.

    A name that several have, such as Strike, is the character's own.
    """
    return _by_name(kind, character).find(name)


@cache
def _by_name(kind: str, character: str) -> NameIndex[dict[str, Any]]:
    rows = sorted(table(kind).values(), key=lambda row: row.get("character") == character)
    return NameIndex(kind.removesuffix("s"), ((row["name"], row["id"], row) for row in rows))


def _entries(name: str, given: object) -> list[tuple[Any, Any]]:
    """A list of names or a table of numbers by name, as pairs. A listed name has None."""
    if isinstance(given, Mapping):
        return list(given.items())
    if isinstance(given, Sequence) and not isinstance(given, str | bytes):
        return [(entry, None) for entry in given]
    raise SparringError(f"{name} is {given!r}. Make it a list of names.")


def _copies(name: str, given: object, most: int) -> list[Any]:
    names = []
    for entry, count in _entries(name, given):
        copies = 1 if count is None else whole_number(f"The count of {entry}", count, 0, most)
        names += [entry] * copies
    if len(names) > most:
        raise SparringError(f"{name} has {len(names)} entries. Give at most {most}.")
    return names


def _deck(given: object, character: str) -> list[str]:
    cards = [_card(text, character) for text in _copies("deck", given, MAX_CARDS)]
    if not cards:
        raise SparringError("deck is empty. Give it a card, or leave it out for the starter deck.")
    return cards


def _card(text: object, character: str) -> str:
    name, upgrades = text, 0
    if isinstance(text, str):
        name = unicodedata.normalize("NFKC", text).strip()
        if plus := UPGRADE.search(name):
            name, upgrades = UPGRADE.sub("", name, count=1), int(plus["count"] or 1)
        if "+" in name:
            raise SparringError(f"Cannot read the card {text!r}. Write an upgrade as in 'Bash+'.")
    card = find("cards", name, character)
    # The Inferno upgrades Burns, the one Status with an upgrade.
    fixed = card["type"] in ("Status", "Curse") and card["id"] != "Burn"
    most = MAX_UPGRADES if card["id"] == "Searing Blow" else 0 if fixed else 1
    whole_number(f"The number of upgrades in {text!r}", upgrades, 0, most)
    return f"{card['id']}+{upgrades}" if upgrades else str(card["id"])


def _relics(given: object) -> list[list[Any]]:
    fresh = native.starting_counters()
    relics = []
    for name, counter in _entries("relics", given):
        relic = find("relics", name)["id"]
        counter = fresh[relic] if counter is None else counter
        relics.append([relic, whole_number(f"{name}'s counter", counter, 0, HIGHEST_COUNTER)])
    return relics


def _potions(given: object) -> list[str | None]:
    names = _copies("potions", given, MAX_POTION_SLOTS)
    held = [None if name is None else find("potions", name)["id"] for name in names]
    return held + [None] * (USUAL_POTION_SLOTS - len(held))


def _usual_floor(act: int, kind: str) -> int:
    if act == LAST_ACT:
        return ACT_FOUR_FLOORS[kind]
    return FLOORS_PER_ACT * (act - 1) + USUAL_FLOORS[kind]
