"""A fight on demand, described in the names that players use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from _sparring_native.slay import env as native

from envs.checks import check_known
from envs.errors import SparringError, whole_number
from envs.slay.content import IRONCLAD, LAST_ACT, character_row
from envs.slay.lookup import MAX_CARDS, copies, find, numbered, read_card

__all__ = ["FIGHT_KEYS", "find", "read_fight", "usual_floor"]

FIGHT_KEYS = ("encounter", "deck", "relics", "potions", "hp", "max_hp", "gold", "floor")
STARTER_GOLD = 99
USUAL_POTION_SLOTS, MAX_POTION_SLOTS = 3, 5
MAX_HP, MAX_GOLD, HIGHEST_COUNTER = 30_000, 10**9, 999
FLOORS_PER_ACT, HIGHEST_FLOOR = 17, 57
#: Where in its act each kind of fight is usually met.
USUAL_FLOORS = {"Weak": 2, "Strong": 8, "Event": 8, "Elite": 10, "Boss": 16}
ACT_FOUR_FLOORS = {"Elite": 54, "Boss": 55}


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
        **_deck(fight.get("deck", starter["deck"]), character),
        "relics": _relics(fight.get("relics", [starter["relic"]])),
        "potions": _potions(fight.get("potions", ())),
    }
    floor = fight.get("floor", usual_floor(encounter["act"], encounter["kind"]))
    return setup, whole_number("floor", floor, 1, HIGHEST_FLOOR)


def _deck(given: object, character: str) -> dict[str, Any]:
    cards = [read_card(text, character) for text in copies("deck", given, MAX_CARDS)]
    if not cards:
        raise SparringError("deck is empty. Give it a card, or leave it out for the starter deck.")
    return {
        "deck": [f"{card.id}+{card.upgrades}" if card.upgrades else card.id for card in cards],
        "bottled": [at for at, card in enumerate(cards) if card.bottled],
        "card_misc": {str(at): card.misc for at, card in enumerate(cards) if card.misc},
    }


def _relics(given: object) -> list[list[Any]]:
    fresh = native.starting_counters()
    relics = []
    for name, counter in numbered("relics", given):
        relic = find("relics", name)["id"]
        counter = fresh[relic] if counter is None else counter
        relics.append([relic, whole_number(f"{name}'s counter", counter, 0, HIGHEST_COUNTER)])
    return relics


def _potions(given: object) -> list[str | None]:
    names = copies("potions", given, MAX_POTION_SLOTS)
    held = [None if name is None else find("potions", name)["id"] for name in names]
    return held + [None] * (USUAL_POTION_SLOTS - len(held))


def usual_floor(act: int, kind: str) -> int:
    if act == LAST_ACT:
        return ACT_FOUR_FLOORS[kind]
    return FLOORS_PER_ACT * (act - 1) + USUAL_FLOORS[kind]
