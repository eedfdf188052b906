"""A run's `game_state` as the mod lists it: the screen, cards, relics, potions and the map."""

from __future__ import annotations

import random
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import UUID

from _sparring_native import slay, slay_live

Json = dict[str, Any]

#: A script yields a screen, and is sent the words of a command that the mod has accepted on it.
#: It yields None for a command that changes nothing.
Script = Generator["Screen | None", list[str], Any]

TENTH_CARD = 10
UNCOUNTED, SPENT = -1, -2
ONE_USE = {"Lizard Tail", "MawBank"}
FEW_USES = {"NeowsBlessing", "Matryoshka", "WingedGreaves", "NlothsMask"}
COUNTING = {
    *("Omamori", "Girya", "Pen Nib", "Nunchaku", "InkBottle", "Sundial", "Happy Flower"),
    *("Incense Burner", "Tiny Chest", "Inserter", "Du-Vu Doll"),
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
#: The potions that the game aims. Others are thrown too, and take no target.
AIMED_POTIONS = {"Fire Potion", "Weak Potion", "FearPotion", "Poison Potion"}
THROWN = {*AIMED_POTIONS, "Explosive Potion", "SmokeBomb"}
LAST_ROW, BOSS_NODE = 14, {"x": 3, "y": 16}
ROOMS = {
    "M": "MonsterRoom",
    "E": "MonsterRoomElite",
    "B": "MonsterRoomBoss",
    "R": "RestRoom",
    "$": "ShopRoom",
    "T": "TreasureRoom",
    "?": "EventRoom",
}
SCREEN_NAMES = {"SHOP_SCREEN": "SHOP", "GAME_OVER": "DEATH"}
#: The mod's screen types for which the game has no screen up.
IN_THE_ROOM = ("NONE", "EVENT", "CHEST", "REST", "SHOP_ROOM", "COMPLETE")
_card_flags = cache(slay_live.card_flags)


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
def _rows(kind: str) -> dict[str, Json]:
    return {row["id"]: row for row in slay.content()[kind]}


def name_of(kind: str, game_id: str) -> str:
    return _rows(kind).get(game_id, {}).get("name", game_id)


@cache
def _printed(game_id: str, upgrades: int) -> Json:
    row = _rows("cards")[game_id]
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


def engine_card(text: str, uuid: str = "") -> Json:
    """From the engine's `Bash+1`."""
    game_id, _, upgrades = text.partition("+")
    return card(game_id, int(upgrades or 0), uuid)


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
    """Gives each card the uuid that the mod reports. The engine has none."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._facts: list[Any] = []
        self.deck: list[Json] = []

    def new(self) -> str:
        return str(UUID(int=self._rng.getrandbits(128), version=4))

    def offered(self, text: str) -> Json:
        return engine_card(text, self.new())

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


class Session:
    """One run, as the scripts of all screens share it."""

    def __init__(self, run: slay.Run, seed: int, ascension: int, old_release: bool) -> None:
        self.run, self.old_release = run, old_release
        self.rng = random.Random(seed)
        self.uuids = Uuids(self.rng)
        signed_seed = seed - 2**64 if seed >= 2**63 else seed
        played = next(
            key for key, row in _rows("characters").items() if row["name"] == run.character
        )
        self._fixed = {"seed": signed_seed, "class": played, "ascension_level": ascension}
        self._act: Json = {}
        #: The deck from before a gain, which the next reply alone still shows.
        self.late_deck: list[Json] | None = None
        #: Whether the last gold among the rewards is what thieves had taken.
        self.stolen_gold = False
        #: Whether the latest command changed nothing.
        self.idled = False

    def hero(self) -> Json:
        facts = slay_live.hero(self.run)
        self.uuids.follow(facts["deck"])
        return facts

    def has(self, relic_id: str) -> bool:
        return any(held == relic_id for held, _ in self.hero()["relics"])

    def room_type(self) -> str:
        if self.run.floor == 0:
            return "NeowRoom"
        unmarked = "EmptyRoom" if self.run.position[1] < 0 else "TreasureRoomBoss"
        return ROOMS.get(self.run.room or "", unmarked)

    def ask(self, screen: Screen) -> Script:
        """Shows a screen between fights until a command comes that is not about a potion."""
        words = yield screen
        while words[0] == "potion":
            self.use_potion(words)
            words = yield screen
        return words

    def use_potion(self, words: list[str]) -> None:
        self.attempt(f"{'potion' if words[1] == 'use' else 'discard_potion'} {words[2]}")

    def attempt(self, move: str) -> bool:
        """The mod accepts some commands that the game then ignores, and sends no reply."""
        self.idled = move not in self.run.legal()
        if not self.idled:
            self.run.apply(move)
        return not self.idled

    def act_fields(self) -> Json:
        if self._act.get("act") != self.run.act:
            plan = self.run.act_plan()
            nodes = map_nodes(plan["map"])
            self._act = {"act": self.run.act, "act_boss": plan["boss"], "map": nodes}
        return self._act

    def _potions(self, held: list[str]) -> list[Json]:
        legal = {" ".join(move.split()[:2]) for move in self.run.legal() if "potion" in move}
        return [
            potion(game_id, f"potion {slot}" in legal, f"discard_potion {slot}" in legal)
            for slot, game_id in enumerate(held)
        ]

    def _relics(self, hero: Json, played: tuple[int, ...]) -> list[Json]:
        curses = sum(card["type"] == "CURSE" for card in self.uuids.deck)
        return [
            relic(name, curses if name == "Du-Vu Doll" else uses, played, hero["tea_brewed"])
            for name, uses in hero["relics"]
        ]

    def message(self, screen: Screen) -> Json:
        hero, extra = self.hero(), dict(screen.extra)
        played = extra.pop("played", ())
        state = {
            **self._fixed,
            **self.act_fields(),
            "screen_type": screen.type,
            "screen_name": "NONE"
            if screen.type in IN_THE_ROOM
            else SCREEN_NAMES.get(screen.type, screen.type),
            "is_screen_up": screen.type not in IN_THE_ROOM,
            "screen_state": screen.state,
            "room_type": self.room_type(),
            "room_phase": "EVENT" if screen.type == "EVENT" else "COMPLETE",
            "action_phase": "WAITING_ON_USER",
            "floor": self.run.floor,
            "current_hp": hero["hp"],
            "max_hp": hero["max_hp"],
            "gold": hero["gold"],
            "deck": self.late_deck or self.uuids.deck,
            "relics": self._relics(hero, played),
            "potions": self._potions(hero["potions"]),
            **extra,
        }
        self.late_deck = None
        if screen.choices:
            state["choice_list"] = screen.choices
        if not self.old_release:
            state["keys"] = dict(zip(("ruby", "emerald", "sapphire"), hero["keys"], strict=True))
        commands = ["choose"] * bool(screen.choices) + ["potion"] * any(hero["potions"])
        return {
            "available_commands": [*commands, *screen.buttons, "key", "click", "wait", "state"],
            "ready_for_command": True,
            "in_game": True,
            "game_state": state,
        }
