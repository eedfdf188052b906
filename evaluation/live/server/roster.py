"""A fight's monsters as the mod lists them: left to right, the dead included."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from envs.slay.content import name_of
from evaluation.live.server.listing import Json

PRESENT = ("alive", "half_dead")
TICKING = {"Weakened", "Vulnerable", "Frail", "Draw Reduction", "Ritual"}
#: Powers that the game shows, and that the engine has no use for or keeps only above zero.
ALSO_SHOWN = {
    "SlimeBoss": ("Split", -1),
    "AcidSlime_L": ("Split", -1),
    "SpikeSlime_L": ("Split", -1),
    "Exploder": ("Explosive", 3),
    "GiantHead": ("Slow", 0),
    "TimeEater": ("Time Warp", 0),
}


def power(game_id: str, amount: int, fresh: bool = False, **more: Any) -> Json:
    ticks = {"just_applied": fresh} if game_id in TICKING else {}
    return {"id": game_id, "name": name_of("powers", game_id), "amount": amount, **ticks, **more}


@dataclass
class Entry:
    facts: Json
    replaced: bool = False
    moves: list[int | None] = field(default_factory=list)

    def is_still(self, facts: Json) -> bool:
        """A slot's next occupant may be of the same kind. Only the Awakened One grows."""
        arrived = self.facts["life"] not in PRESENT and facts["life"] in PRESENT
        resized = facts["max_hp"] != self.facts["max_hp"] and facts["id"] != "AwakenedOne"
        return facts["id"] == self.facts["id"] and not arrived and not resized

    def present(self) -> bool:
        return not self.replaced and self.facts["life"] in PRESENT


class Roster:
    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._turn = 0

    def follow(self, monsters: list[Json], turn: int) -> None:
        for facts in monsters:
            entry = self._entry_for(facts)
            if not entry.moves or turn != self._turn or entry.moves[-1] != facts["move_id"]:
                # A move that was overruled between two messages is in the game's history too.
                if entry.moves and facts["last_move_id"] not in (None, entry.moves[-1]):
                    entry.moves.append(facts["last_move_id"])
                entry.moves.append(facts["move_id"])
            entry.facts = facts
        self._turn = turn

    def _entry_for(self, facts: Json) -> Entry:
        for entry in self._entries:
            if entry.facts["slot"] == facts["slot"] and not entry.replaced:
                if entry.is_still(facts):
                    return entry
                entry.replaced = True
        arrival = Entry(facts)
        self._entries.append(arrival)
        self._entries.sort(key=lambda entry: entry.facts["slot"])
        return arrival

    def engine_target(self, place: int) -> int:
        """The engine counts only the monsters that are present."""
        return sum(entry.present() for entry in self._entries[:place])

    def listed(
        self, player: Json, domed: bool, undrawn: bool, card: Callable[[Any], Json]
    ) -> list[Json]:
        """`undrawn` is for the frames before the icons appear."""
        return [_listed(entry, player, domed, undrawn, card) for entry in self._entries]


def _powers(facts: Json, player: Json, card: Callable[[Any], Json]) -> list[Json]:
    powers = [power(*held) for held in facts["powers"]]
    for each in powers:
        if each["id"] == "Stasis":
            each["card"] = card(facts["held"])
    also = ALSO_SHOWN.get(facts["id"])
    if also and all(each["id"] != also[0] for each in powers):
        powers.append(power(*also))
    if facts["id"] == "AwakenedOne" and facts["life"] == "alive" and not facts["memory"][0]:
        powers.append(power("Unawakened", -1))
    surrounded = any(held[0] == "Surrounded" for held in player["powers"])
    if surrounded and player["facing"] != facts["slot"]:
        powers.append(power("BackAttack", -1))
    return powers


def _listed(
    entry: Entry, player: Json, domed: bool, undrawn: bool, card: Callable[[Any], Json]
) -> Json:
    facts = entry.facts
    life = "dead" if entry.replaced else facts["life"]
    listed = {
        "id": facts["id"],
        "name": name_of("monsters", facts["id"]),
        "current_hp": 0 if life == "dead" else facts["hp"],
        "max_hp": facts["max_hp"],
        "block": facts["block"],
        "half_dead": life == "half_dead",
        "is_gone": life != "alive",
        "powers": [] if life == "dead" else _powers(facts, player, card),
        "intent": "NONE" if domed else "DEBUG" if undrawn else facts["intent"],
    }
    if not domed:
        listed["move_id"], listed["move_hits"] = facts["move_id"], facts["hits"]
        listed["move_base_damage"] = facts["base_damage"]
        listed["move_adjusted_damage"] = -1 if undrawn else facts["damage"]
    listed.update(zip(("last_move_id", "second_last_move_id"), entry.moves[-2::-1], strict=False))
    return listed
