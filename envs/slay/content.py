"""The engine's own tables of cards, relics, potions and the rest."""

from __future__ import annotations

from functools import cache
from typing import Any

from _sparring_native import slay

HIGHEST_ASCENSION, LAST_ACT = 20, 4
#: In the engine's order.
CHARACTERS = ("ironclad", "silent", "defect", "watcher")
IRONCLAD = CHARACTERS[0]
#: A card that an observation has no index for.
OTHER_CARD = "Other"


@cache
def table(kind: str) -> dict[str, dict[str, Any]]:
    """The rows of cards, relics, potions, powers, monsters, encounters or events, by game id."""
    return {row["id"]: row for row in slay.content()[kind]}


def name_of(kind: str, game_id: str) -> str:
    """The name that players know. An id that the engine lacks is returned as it is."""
    return str(table(kind).get(game_id, {}).get("name", game_id))


def character_row(character: str) -> dict[str, Any]:
    return next(row for row in table("characters").values() if row["name"] == character)


def printed(name: str, upgrades: int) -> str:
    """A card as the game prints it: Bash, Bash+ or Searing Blow+3."""
    return name + ("" if upgrades == 0 else "+" if upgrades == 1 else f"+{upgrades}")


def card_name(card: str) -> str:
    """`Strike_R+1` is `Strike+`, and `Searing Blow+3` stays so."""
    game_id, plus, upgrades = card.partition("+")
    return printed(name_of("cards", game_id), int(upgrades or 1) if plus else 0)
