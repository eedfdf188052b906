"""What every screen's script works with: the run, and asking for a command."""

from __future__ import annotations

import random
from collections.abc import Generator
from typing import Any

from _sparring_native import slay, slay_live

from evaluation.live.server import listing
from evaluation.live.server.listing import Json, Screen

#: A script yields a screen, and is sent the words of a command that the mod has accepted on it.
#: It yields None for a command that changes nothing.
Script = Generator[Screen | None, list[str], Any]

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
IN_THE_ROOM = ("NONE", "EVENT", "CHEST", "REST", "SHOP_ROOM", "COMPLETE")


class Stage:
    def __init__(self, run: slay.Run, seed: int, ascension: int, old_release: bool) -> None:
        self.run, self.old_release = run, old_release
        self.chance = random.Random(seed)
        self.uuids = listing.Uuids(self.chance)
        signed_seed = seed - 2**64 if seed >= 2**63 else seed
        self._fixed = {"seed": signed_seed, "class": "IRONCLAD", "ascension_level": ascension}
        self._act: Json = {}
        #: The deck from before a gain, which the next reply alone still shows.
        self.late_deck: list[Json] | None = None
        #: Whether the latest command changed nothing.
        self.idled = False

    def hero(self) -> Json:
        facts = slay_live.hero(self.run)
        self.uuids.follow(facts["deck"])
        return facts

    def has(self, relic: str) -> bool:
        return any(held == relic for held, _ in self.hero()["relics"])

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
            nodes = listing.map_nodes(plan["map"])
            self._act = {"act": self.run.act, "act_boss": plan["boss"], "map": nodes}
        return self._act

    def _potions(self, held: list[str]) -> list[Json]:
        legal = {" ".join(move.split()[:2]) for move in self.run.legal() if "potion" in move}
        return [
            listing.potion(game_id, f"potion {slot}" in legal, f"discard_potion {slot}" in legal)
            for slot, game_id in enumerate(held)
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
            "relics": [
                listing.relic(name, uses, played, hero["tea_brewed"])
                for name, uses in hero["relics"]
            ],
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
