"""Cards, relics, potions and the map, as the mod lists them."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import UUID

from _sparring_native import slay_live

from envs.slay.content import name_of, table
from evaluation.live.server.protocol import AIMED_POTIONS

Json = dict[str, Any]

UNCOUNTED, SPENT = -1, -2
ONE_USE = {"Lizard Tail", "MawBank"}
FEW_USES = {"NeowsBlessing", "Matryoshka", "WingedGreaves", "NlothsMask"}
COUNTING = {
    *("Omamori", "Girya", "Pen Nib", "Nunchaku", "InkBottle", "Sundial", "Happy Flower"),
    *("Incense Burner", "Tiny Chest"),
}
#: Relics that show what has been played this turn: which of (cards, attacks, skills), and modulo.
TURN_COUNTING = {
    "Velvet Choker": (0, 999),
    "Pocketwatch": (0, 999),
    "Kunai": (1, 3),
    "Shuriken": (1, 3),
    "Ornamental Fan": (1, 3),
    "Letter Opener": (2, 3),
}
THROWN = {*AIMED_POTIONS, "Explosive Potion", "SmokeBomb"}
LAST_ROW, BOSS_NODE = 14, {"x": 3, "y": 16}


@dataclass
class Screen:
    """What the game shows, and which commands it takes besides those of every screen."""

    type: str
    state: Json = field(default_factory=dict)
    choices: list[str] = field(default_factory=list)
    buttons: tuple[str, ...] = ()
    #: More fields of `game_state`.
    extra: Json = field(default_factory=dict)


@cache
def _card_flags() -> dict[Any, Any]:
    return slay_live.card_flags()


@cache
def _printed(game_id: str, upgrades: int) -> Json:
    row = table("cards")[game_id]
    targeted, exhausts, ethereal = _card_flags()[game_id, upgrades > 0]
    return {
        "id": game_id,
        "name": row["name"] + ("", "+", f"+{upgrades}")[min(upgrades, 2)],
        "upgrades": upgrades,
        "cost": row["cost"][upgrades > 0],
        "type": row["type"].upper(),
        "rarity": row["rarity"].upper(),
        "has_target": targeted,
        "exhausts": exhausts,
        "ethereal": ethereal,
    }


def card(game_id: str, upgrades: int, uuid: str, misc: int = 0, **more: Any) -> Json:
    return {**_printed(game_id, upgrades), "uuid": uuid, **({"misc": misc} if misc else {}), **more}


def names(listed: list[Json]) -> list[str]:
    return [each["name"].lower() for each in listed]


def relic(game_id: str, uses: int = 0, played: tuple[int, ...] = (), brewed: bool = False) -> Json:
    counter = UNCOUNTED
    if game_id in ONE_USE or game_id in FEW_USES:
        counter = SPENT if not uses else UNCOUNTED if game_id in ONE_USE else uses
    elif game_id in COUNTING:
        counter = uses
    elif game_id in TURN_COUNTING and played:
        kind, period = TURN_COUNTING[game_id]
        counter = played[kind] % period
    elif game_id == "Ancient Tea Set" and brewed:
        counter = SPENT
    return {"id": game_id, "name": name_of("relics", game_id), "counter": counter}


def potion(game_id: str, can_use: bool = False, can_discard: bool = True) -> Json:
    return {
        "id": game_id or "Potion Slot",
        "name": name_of("potions", game_id or "Potion Slot"),
        "can_use": can_use,
        "can_discard": can_discard and bool(game_id),
        "requires_target": game_id in THROWN,
    }


def map_nodes(rooms: list[Any]) -> list[Json]:
    return [
        {
            "x": x,
            "y": y,
            "symbol": symbol,
            "parents": [],
            "children": [BOSS_NODE] if y == LAST_ROW else [{"x": to, "y": y + 1} for to in exits],
        }
        for x, y, symbol, exits in rooms
    ]


class Uuids:
    """Gives cards the identity that the engine's deck does without."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._facts: list[Any] = []
        self.deck: list[Json] = []

    def new(self) -> str:
        return str(UUID(int=self._chance.getrandbits(128), version=4))

    def offered(self, text: str) -> Json:
        """A new card, from the engine's `Bash+1`."""
        game_id, _, upgrades = text.partition("+")
        return card(game_id, int(upgrades or 0), self.new())

    def follow(self, facts: list[Any]) -> None:
        """A deck only ever loses cards, upgrades them or gains them at its end."""
        if facts == self._facts:
            return
        left, self._facts, self.deck = self.deck, facts, []
        for game_id, upgrades, misc in facts:
            at = next((at for at, old in enumerate(left) if old["id"] == game_id), None)
            uuid = self.new() if at is None else left[at]["uuid"]
            left = left if at is None else left[at + 1 :]
            self.deck.append(card(game_id, upgrades, uuid, misc))

    def drop(self, uuids: list[str]) -> None:
        self.deck = [each for each in self.deck if each["uuid"] not in uuids]
        self._facts = []
