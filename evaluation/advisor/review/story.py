"""What happened in a run, in the one form that every kind of file is read into."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from _sparring_native import slay

from envs.slay.positions import Position, make_position
from evaluation.advisor.review.result import Outcome

ROOMS = {"M": "fight", "E": "elite", "B": "boss", "?": "event", "$": "shop", "R": "campfire"}
ROOMS |= {"T": "chest"}
NEOW, BOSS_CHEST, DOOR = "Neow", "boss chest", "door"
#: The last campfire of Act 3.
FLOOR_BEFORE_THIRD_BOSS = 49


@dataclass
class Visit:
    floor: int
    act: int
    room: str
    what: str = ""
    hp: int = 0
    max_hp: int = 0
    gold: int = 0
    #: On leaving the floor. None where the run ended, or went straight on from a fight.
    run: slay.Run | None = None


@dataclass(frozen=True)
class Decision:
    """Between fights."""

    floor: int
    run: slay.Run
    #: As `slay.Run.apply` takes it.
    action: str


@dataclass(frozen=True)
class Battle:
    floor: int
    #: The hero who came to it, with only the potions that the agent may drink.
    position: Position
    #: None to play on from a position that is in the fight.
    encounter: str | None
    hp: int
    #: 0 after a death.
    hp_after: int
    #: Each position in it and the move made there, if they are known.
    moves: tuple[tuple[slay.Run, str], ...] = ()


@dataclass
class Story:
    character: str
    ascension: int
    final_act: int
    outcome: Outcome = "unfinished"
    visits: list[Visit] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    battles: list[Battle] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _AtTheDoor(Position):
    """Its fight is met just where it stands, so that an elite stays burning."""

    def facing(self, encounter: str, seed: int = 0) -> slay.Run:
        (run := self.world(seed)).start_fight(encounter)
        return run


def at_the_door(run: slay.Run, final_act: int, potions: Sequence[str], hp: int = 0) -> Position:
    """For a run from `before_fight`: with these potions, and with `hp` if that is given."""
    run = with_potions(aiming_at(run, final_act), potions)
    run.set_hero({"hp": min(hp, run.state()["max_hp"])} if hp else {})
    return _AtTheDoor.of(run, kind="deck")


def aiming_at(run: slay.Run, final_act: int) -> slay.Run:
    """A copy with that goal."""
    (twin := run.copy()).final_act = max(final_act, run.act)
    return twin


def before_second_boss(run: slay.Run, boss: str | None) -> slay.Run:
    """The critic knows no pause between Ascension 20's bosses. At 19 only one would be left."""
    place = {"ascension": 19, "floor": FLOOR_BEFORE_THIRD_BOSS, "boss": boss, "modded": True}
    return make_position(**Position.of(run).hero_keys() | place).run


def with_potions(run: slay.Run, potions: Sequence[str]) -> slay.Run:
    """A copy in which the hero holds just these."""
    slots, twin = len(run.state()["potions"]), run.copy()
    twin.set_hero({"potions": [*potions, *[None] * slots][:slots]})
    return twin
