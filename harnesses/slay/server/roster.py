"""The monsters as the mod lists them: left to right, the dead included, with their past moves."""

from __future__ import annotations

from dataclasses import dataclass, field

from harnesses.slay.server.state import Json

PRESENT = ("alive", "half_dead")
#: For each half of a slime: what it splits from, and how far from that the left and right one land.
HALVES = {
    "SpikeSlime_L": ("SlimeBoss", (-385, 120)),
    "AcidSlime_L": ("SlimeBoss", (-385, 120)),
    "SpikeSlime_M": ("SpikeSlime_L", (-134, 134)),
    "AcidSlime_M": ("AcidSlime_L", (-134, 134)),
}
SPLITTING, SPLIT_MOVE = {body for body, _ in HALVES.values()}, 3


@dataclass
class Entry:
    """A monster in the mod's list. `replaced` once another has taken its slot in the engine."""

    facts: Json
    #: Only its order among the others matters.
    x: int
    replaced: bool = False
    #: The game adds to this each time that it sets a move, even to the same one.
    moves: list[int | None] = field(default_factory=list)

    def is_same_monster(self, facts: Json) -> bool:
        """A slot's next occupant may be of the same kind. Only the Awakened One grows."""
        arrived = self.facts["life"] not in PRESENT and facts["life"] in PRESENT
        resized = facts["max_hp"] != self.facts["max_hp"] and facts["id"] != "AwakenedOne"
        return facts["id"] == self.facts["id"] and not arrived and not resized

    def present(self) -> bool:
        return not self.replaced and self.facts["life"] in PRESENT

    def follow(self, facts: Json, new_round: bool) -> None:
        before, self.facts = self.facts, facts
        move, last = facts["move_id"], facts["last_move_id"]
        if self.moves and not new_round and move == self.moves[-1]:
            return
        splits = facts["id"] in SPLITTING and move == SPLIT_MOVE
        # For these two the engine's last move is an older one.
        kept = splits or (move, last) == (before["move_id"], before["last_move_id"])
        # A move that was overruled between two messages is in the history too.
        if self.moves and not kept and last not in (None, self.moves[-1]):
            self.moves.append(last)
        self.moves += [move] * (2 if splits else 1)

    def note_split(self) -> None:
        """The move is set twice when it is triggered, and once more when it is made."""
        self.facts = self.facts | {"move_id": SPLIT_MOVE}
        self.moves[:] = [SPLIT_MOVE] * 3


class Roster:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._round = 0

    def follow(self, monsters: list[Json], round_number: int) -> None:
        for facts in monsters:
            self._entry_for(facts).follow(facts, round_number != self._round)
        self._round = round_number

    def _entry_for(self, facts: Json) -> Entry:
        for entry in self.entries:
            if entry.facts["slot"] == facts["slot"] and not entry.replaced:
                if entry.is_same_monster(facts):
                    return entry
                entry.replaced = True
        arrival = Entry(facts, facts["slot"])
        kind, offsets = HALVES.get(facts["id"], ("", (0, 0)))
        for body in self.entries:
            if body.facts["id"] == kind:
                arrival.x = body.x + offsets[facts["slot"] != body.facts["slot"]]
                body.note_split()
        self.entries.append(arrival)
        self.entries.sort(key=lambda entry: entry.x)
        return arrival

    def engine_target(self, place: int) -> int:
        """The engine counts only the monsters that are present."""
        return sum(entry.present() for entry in self.entries[:place])
