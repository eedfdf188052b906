"""What the advisor answers. Every sentence is in it, so that a terminal and a page say the same."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from evaluation.display import Note, Part, Table, parts_html
from evaluation.intervals import holds_zero

if TYPE_CHECKING:
    from envs.slay.positions import Position

#: The ends of a 95% interval.
Interval = tuple[float, float]
DECIMALS, MAX_HINTS = 4, 3
#: A deck that wins less often is shown by the damage that it deals, in place of the HP it loses.
RARE_WINS = 0.2
#: The fields of a `Fight` that are too long for the JSON.
EACH_FIGHT = ("hp_losses", "damages", "wins", "hp_after")


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One side's figures less the other's, in the same fights."""

    win_rate: float
    ci95: Interval
    hp_loss: float
    hp_loss_ci95: Interval
    damage: float = 0.0
    damage_ci95: Interval = (0.0, 0.0)


@dataclass(frozen=True, kw_only=True)
class Fight:
    """How a deck does against one encounter. A death loses all the HP that there was."""

    encounter: str
    fights: int
    #: An escape counts as a win.
    win_rate: float
    ci95: Interval
    #: Net of healing in the fight, and before relics such as Burning Blood.
    hp_loss: float
    hp_loss_ci95: Interval
    #: The share of the monsters' HP that it takes, which tells decks apart that never win.
    damage: float = 1.0
    #: These four are of each fight, in the order of their seeds.
    hp_losses: tuple[int, ...] = field(default=(), repr=False)
    damages: tuple[float, ...] = field(default=(), repr=False)
    wins: tuple[bool, ...] = field(default=(), repr=False)
    #: Once relics have healed. 0 is death.
    hp_after: tuple[int, ...] = field(default=(), repr=False)
    #: Against the deck as it is, or against the best of the choices that are compared.
    change: Difference | None = None


@dataclass(frozen=True, kw_only=True)
class Option:
    """A line of play, a choice between fights, or a deck in a fight."""

    choice: str
    #: Of the run. For a deck against a fight, of that fight.
    win_chance: float
    ci95: Interval
    #: How far its chance is below the best one's. That is known better than either chance.
    behind: float = 0.0
    behind_ci95: Interval = (0.0, 0.0)
    #: Whether it cannot be told apart from the best. False for the best itself.
    tied: bool = False
    #: In words, one by one. A choice's last steps may be what the advisor would do next.
    steps: tuple[str, ...] = ()
    #: As `slay.Run.apply` takes them.
    actions: tuple[str, ...] = ()
    #: For a line, and a deck against a fight.
    fight_win_chance: float | None = None
    fight_ci95: Interval | None = None
    hp_loss: float | None = None
    hp_loss_ci95: Interval | None = None
    #: Whether a line wins the fight before the next turn, whatever the luck.
    lethal: bool = False
    #: Whether the hero dies before the next turn, whatever the luck.
    dies: bool = False
    #: For a choice that changes the deck: the elites and the boss to come, each with its `change`.
    fights: tuple[Fight, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Advice:
    #: "outlook" is a position with nothing to decide: its one choice is the run's chance.
    kind: Literal["turn", "choice", "fight", "outlook"]
    title: str
    #: What to do, and which choices cannot be told apart.
    verdict: str
    #: Best first.
    choices: tuple[Option, ...]
    #: The deck as it is, against the fight that was named or against those to come.
    fights: tuple[Fight, ...] = ()
    #: What the figures mean: whose play, and to which goal.
    notes: tuple[str, ...] = ()
    position: Position = field(repr=False, compare=False)

    @property
    def best(self) -> Option:
        return self.choices[0]

    def as_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        return {
            "kind": self.kind,
            "title": self.title,
            "verdict": self.verdict,
            "choices": [as_plain(asdict(each)) for each in self.choices],
            "fights": [as_plain(asdict(each)) for each in self.fights],
            "notes": list(self.notes),
            "defaults": list(self.position.defaults),
            "left_out": list(self.position.left_out),
        }

    def parts(self) -> Iterator[Part]:
        if self.position.left_out:
            yield Note("The advice leaves out:", self.position.left_out)
        columns = COLUMNS[self.kind]
        if len(self.choices) == 1:
            columns = {name: cell for name, cell in columns.items() if name != BEHIND}
        yield Table(
            self.title,
            [*columns],
            [[cell(each) for cell in columns.values()] for each in self.choices],
        )
        if self.fights and self.kind != "fight":
            yield self._coming_fights()
        yield Note(self.verdict)
        yield Note("Notes:", self.notes)
        if self.position.defaults:
            yield Note(f"Assumed: {'; '.join(self.position.defaults)}.")

    def _coming_fights(self) -> Table:
        rows = [("As it is", *map(_fight_text, self.fights))]
        for option in self.choices:
            if changes := [fight.change for fight in option.fights if fight.change]:
                rows.append(
                    (option.choice.partition(", then")[0], *map(_change_text, self.fights, changes))
                )
        title = "The fights to come: wins, and HP lost or the share of their HP dealt"
        marks = " (* a clear change)" * (len(rows) > 1)
        return Table(title + marks, ("Deck", *(each.encounter for each in self.fights)), rows)

    def __str__(self) -> str:
        """In plain lines, for a hint. A number would be taken for one of the menu's."""
        names, cells = zip(*COLUMNS[self.kind].items(), strict=True)
        lines = [*self.position.left_out]
        for option in self.choices[:MAX_HINTS]:
            figures = zip(names[1:-1], cells[1:-1], strict=True)
            lines.append(f"- {_name(option)}")
            lines.append("  " + "; ".join(f"{name}: {cell(option)}" for name, cell in figures))
        return "\n".join([*lines, self.verdict])

    def _repr_html_(self) -> str:
        return parts_html(self.parts())


def as_plain(value: Any) -> Any:
    if isinstance(value, dict):
        kept = (key for key in value if key not in EACH_FIGHT and value[key] is not None)
        return {key: as_plain(value[key]) for key in kept}
    if isinstance(value, tuple):
        return [*map(as_plain, value)]
    return round(value, DECIMALS) if isinstance(value, float) else value


def _figure(value: float | None, ends: Interval | None, scale: int = 1, unit: str = "") -> str:
    assert value is not None and ends is not None
    middle, low, high = (f"{round(scale * each, 1) + 0:.1f}" for each in (value, *ends))
    return middle + unit + f" ({low} to {high})" * (low != high)


def _name(option: Option) -> str:
    return option.choice + " (you die)" * option.dies


def _behind(option: Option) -> str:
    if option.behind_ci95 == (0, 0):
        return "too close to tell" * option.tied
    return _figure(option.behind, option.behind_ci95, 100) + ", too close to tell" * option.tied


def _fight_text(fight: Fight) -> str:
    if fight.win_rate < RARE_WINS:
        return f"{fight.win_rate:.0%}, {fight.damage:.0%} dealt"
    return f"{fight.win_rate:.0%}, {fight.hp_loss:.1f} HP"


def _change_text(fight: Fight, change: Difference) -> str:
    def marked(text: str, ends: Interval) -> str:
        return text + "*" * (not holds_zero(ends))

    wins = marked(f"{round(100 * change.win_rate):+}%", change.ci95)
    if fight.win_rate < RARE_WINS:
        return marked(f"{wins}, {round(100 * change.damage):+}% dealt", change.damage_ci95)
    return marked(f"{wins}, {change.hp_loss:+.1f} HP", change.hp_loss_ci95)


BEHIND = "Points behind"
_Columns = dict[str, Callable[[Option], str]]
_FIGHT: _Columns = {
    "HP lost": lambda each: _figure(each.hp_loss, each.hp_loss_ci95),
    "Wins the fight": lambda each: _figure(each.fight_win_chance, each.fight_ci95, 100, "%"),
}
_RUN: _Columns = {"Wins the run": lambda each: _figure(each.win_chance, each.ci95, 100, "%")}
#: By the kind of advice: each column's heading, and its text for a choice.
COLUMNS: dict[str, _Columns] = {
    kind: {first: _name, **figures, BEHIND: _behind}
    for kind, first, figures in (
        ("turn", "Line", _FIGHT | _RUN),
        ("choice", "Choice", _RUN),
        ("outlook", "Choice", _RUN),
        ("fight", "Fighter", _FIGHT),
    )
}
