"""A reviewed run, and how a terminal shows it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from evaluation.advisor.advice import as_plain
from evaluation.display import Note, Part, Table, parts_html

Outcome = Literal["won", "lost", "unfinished"]
#: How many choices, and how many fights, the tables list.
MAX_SHOWN = 8
#: With fewer mistakes than this, the choices that came nearest to being one are listed too.
FEWEST_CHOICES = 3
#: A smaller loss of chance is not worth a player's attention.
LEAST_COST = 0.005
BAR_WIDTH = 10
GOALS = {1: "beating Act 1", 2: "beating Act 2", 3: "beating Act 3", 4: "killing the Heart"}


@dataclass(frozen=True)
class FloorReview:
    """The hero on leaving a floor."""

    floor: int
    act: int
    #: Neow, fight, elite, boss, event, shop, campfire, chest, boss chest or door. Empty if unknown.
    room: str
    #: The monsters or the event.
    what: str
    #: The cards, upgrades and relics that it brought, and the cards that it took away.
    changes: tuple[str, ...]
    hp: int
    max_hp: int
    gold: int
    #: The search's, if it took over here.
    win_chance: float


@dataclass(frozen=True)
class ChoiceReview:
    floor: int
    #: card, shop, campfire, upgrade, removal, event, boss relic, Neow or path.
    kind: str
    choice: str
    win_chance: float
    ci95: tuple[float, float]
    best: str
    best_win_chance: float
    #: The chance of winning that it gave up against the best.
    cost: float
    cost_ci95: tuple[float, float]
    #: Whether the best was better beyond doubt, in a second look with other luck too.
    told_apart: bool


@dataclass(frozen=True)
class TurnReview:
    """The turn of a fight that gave away most, from the move at which it did."""

    turn: int
    played: str
    better: str


@dataclass(frozen=True)
class FightReview:
    """HP lost is net of healing, such as Burning Blood's. A death loses it all."""

    floor: int
    encounter: str
    #: As the fight began.
    hp: int
    hp_lost: int
    died: bool
    #: The search's mean, with the same deck and relics, and the potions that the player drank.
    expected_hp_lost: float
    #: What it lost in nine of ten of its `games`.
    usual: tuple[int, int]
    win_rate: float
    games: int
    #: Whether the player lost clearly more than that.
    costly: bool
    #: The chance of winning the run that the player gave up against the search's results.
    cost: float
    turn: TurnReview | None = None


@dataclass(frozen=True, repr=False)
class Review:
    character: str
    ascension: int
    #: The act whose boss the chances are of beating.
    final_act: int
    outcome: Outcome
    title: str
    floors: tuple[FloorReview, ...]
    #: All that were judged: first those told apart from the best, and the costliest first.
    choices: tuple[ChoiceReview, ...]
    fights: tuple[FightReview, ...]
    #: What was guessed or left out.
    notes: tuple[str, ...]

    @property
    def mistakes(self) -> tuple[ChoiceReview, ...]:
        return tuple(choice for choice in self.choices if choice.told_apart)

    @property
    def costliest_choices(self) -> tuple[ChoiceReview, ...]:
        """The mistakes, and after them any that may have been."""
        costly = tuple(choice for choice in self.choices if choice.cost >= LEAST_COST)
        return costly[: max(len(self.mistakes), FEWEST_CHOICES)]

    @property
    def costly_fights(self) -> tuple[FightReview, ...]:
        """The costliest first."""
        costly = (fight for fight in self.fights if fight.costly)
        return tuple(sorted(costly, key=lambda f: (-f.cost, f.expected_hp_lost - f.hp_lost)))

    @property
    def goal(self) -> str:
        """What the chances mean, as a sentence."""
        return (
            f"A chance is that of {GOALS[self.final_act]}, if our strongest agent took over there. "
            "The best players win more often, above all with decks that it would not build."
        )

    @property
    def summary(self) -> tuple[str, ...]:
        """The findings, a sentence each."""
        return (*self._about_choices(), *self._about_fights())

    def as_dict(self) -> dict[str, Any]:
        return {"kind": "review", **as_plain(asdict(self)), "summary": [*self.summary]}

    def parts(self) -> list[Part]:
        """The findings come last, where a terminal leaves them in view."""
        tables = [self._floors_table(), self._choices_table(), self._fights_table()]
        return [
            *(table for table in tables if table.rows),
            *([Note("Guessed or left out:", self.notes)] if self.notes else []),
            Note(self.title, [*self.summary, *([self.goal] if self.floors else [])]),
        ]

    def __str__(self) -> str:
        return "\n".join([self.title, *self.summary])

    def __repr__(self) -> str:
        return f"<Review: {self.title}>"

    def _repr_html_(self) -> str:
        return parts_html(self.parts())

    def _about_choices(self) -> Iterator[str]:
        if mistakes := self.mistakes:
            worst = mistakes[0]
            yield (
                f"{len(mistakes)} of {len(self.choices)} choices had a clearly better one. "
                f'The costliest was on floor {worst.floor}: "{worst.choice}", where "{worst.best}" '
                f"had {_percent(worst.best_win_chance)} against {_percent(worst.win_chance)}."
            )
        elif self.choices:
            yield f"None of {len(self.choices)} choices had a clearly better one."

    def _about_fights(self) -> Iterator[str]:
        if survived := [fight for fight in self.fights if not fight.died]:
            lost = sum(fight.hp_lost for fight in survived)
            expected = round(sum(fight.expected_hp_lost for fight in survived))
            count = f"{len(survived)} fight{'s' * (len(survived) != 1)}"
            costly = sum(fight.costly for fight in survived)
            yield (
                f"In {count} that you survived you {_change(lost)} HP, and the agent "
                f"{_change(expected)} on average."
            ) + f" {costly} of them cost clearly too much." * bool(costly)
        for fight in self.fights:
            if fight.died:
                yield (
                    f"From the same {fight.hp} HP, the agent beat {fight.encounter} in "
                    f"{round(fight.win_rate * fight.games)} of {fight.games} tries."
                )
        for fight in self.costly_fights:
            if turn := fight.turn:
                yield (
                    f"Floor {fight.floor}, {fight.encounter}, went wrong on turn {turn.turn}. "
                    f"Played: {turn.played}. Better: {turn.better}."
                )

    def _floors_table(self) -> Table:
        rows = [
            (
                f"{floor.floor:>2} {floor.what or floor.room.capitalize()}",
                ", ".join(floor.changes),
                f"{floor.hp}/{floor.max_hp}",
                f"{_percent(floor.win_chance)} {_bar(floor.win_chance)}",
            )
            for floor in self.floors
        ]
        title = f"The chance of {GOALS[self.final_act]}, on leaving each floor"
        return Table(title, ("floor", "what changed", "HP", "chance"), rows)

    def _choices_table(self) -> Table:
        rows = [
            (
                f"{choice.floor:>2} {choice.kind}",
                f"{choice.choice} ({_percent(choice.win_chance)})",
                f"{choice.best} ({_percent(choice.best_win_chance)})",
                f"{100 * choice.cost:.1f} ({100 * choice.cost_ci95[0]:.1f} to "
                f"{100 * choice.cost_ci95[1]:.1f})" + ", not certain" * (not choice.told_apart),
            )
            for choice in self.costliest_choices[:MAX_SHOWN]
        ]
        columns = ("floor", "you chose", "better", "points lost (95%)")
        return Table("The choices that cost most", columns, rows)

    def _fights_table(self) -> Table:
        rows = [
            (
                f"{fight.floor:>2} {fight.encounter}",
                f"{fight.hp_lost} of {fight.hp}" + ", and died" * fight.died,
                f"{round(fight.expected_hp_lost)} ({fight.usual[0]} to {fight.usual[1]})",
                f"{100 * fight.cost:.1f}",
            )
            for fight in self.costly_fights[:MAX_SHOWN]
        ]
        columns = ("floor", "HP you lost", "the agent (9 fights in 10)", "points lost")
        return Table("The fights that cost more HP than they should have", columns, rows)


def _percent(chance: float) -> str:
    """Only a run that is over is shown as certain."""
    return "<1%" if 0 < chance < 0.005 else ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"


def _bar(chance: float) -> str:
    return ("#" * round(BAR_WIDTH * chance)).ljust(BAR_WIDTH, ".")


def _change(lost: int) -> str:
    return f"lost {lost}" if lost >= 0 else f"gained {-lost}"
