"""What the advisor answers. Every sentence is in it, so that a terminal and a page say the same."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from evaluation.display import Note, Part, Table, parts_html

#: The ends of a 95% interval.
Interval = tuple[float, float]
DECIMALS = 4


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One side's figures less the other's, in the same fights."""

    win_rate: float
    ci95: Interval
    hp_loss: float
    hp_loss_ci95: Interval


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
    #: Of each fight, in the order of their seeds.
    hp_losses: tuple[int, ...] = field(default=(), repr=False)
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
    #: As `slay.Run.apply` takes them. A line's stop at the first that chance decides.
    actions: tuple[str, ...] = ()
    #: For a line, and a deck against a fight.
    fight_win_chance: float | None = None
    fight_ci95: Interval | None = None
    hp_loss: float | None = None
    hp_loss_ci95: Interval | None = None
    #: Whether a line wins the fight before the next turn, whatever the luck.
    lethal: bool = False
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
    position: Any = field(repr=False, compare=False)

    @property
    def best(self) -> Option:
        return self.choices[0]

    def as_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        return {
            "kind": self.kind,
            "title": self.title,
            "verdict": self.verdict,
            "choices": [_plain(asdict(each)) for each in self.choices],
            "fights": [_plain(asdict(each)) for each in self.fights],
            "notes": list(self.notes),
            "defaults": list(self.position.defaults),
            "left_out": list(self.position.left_out),
        }

    def parts(self) -> Iterator[Part]:
        yield Table(self.title, ("Choice",), [(each.choice,) for each in self.choices])
        yield Note(self.verdict)

    def __str__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        return parts_html(self.parts())


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        kept = (key for key in value if key != "hp_losses" and value[key] is not None)
        return {key: _plain(value[key]) for key in kept}
    if isinstance(value, tuple):
        return [*map(_plain, value)]
    return round(value, DECIMALS) if isinstance(value, float) else value
