"""How a game tells its story in a replay. A game's `Game.teller` gives a subclass of `Teller`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from envs.batch import Batch
from envs.pictures import Picture
from envs.pictures.palette import seat_colour

#: Text by its label, in the order to show it.
Facts = Mapping[str, object]
#: A chart's lines at one position: a number for each seat, or numbers by name. None is a gap.
Levels = Sequence[float | None] | Mapping[str, float | None]


class Side(NamedTuple):
    """A seat's one name and colour, for the picture, the panel and the charts."""

    name: str
    colour: str
    #: More about who plays it, such as "heuristic fights".
    note: str = ""


class Moment(NamedTuple):
    """Something worth going back to, such as a tower's fall."""

    text: str
    #: Whose colour marks it.
    seat: int | None = None


@dataclass
class Beat:
    """What there is to say of one position. Give all that holds: a replay stores what changes."""

    #: What a reader must know without the picture: of the game, and then of each seat.
    facts: Facts = field(default_factory=dict)
    seats: Sequence[Facts] = ()
    #: By the chart's title.
    charts: Mapping[str, Levels] = field(default_factory=dict)
    #: Rows of the table of chapters: by title, the text of each column. A new title starts a
    #: chapter here, and a known one updates those cells.
    chapters: Mapping[str, Facts] = field(default_factory=dict)
    #: What has happened since the last position.
    moments: Sequence[Moment] = ()


@dataclass
class Thought:
    """What a player made of a move. A script's is empty."""

    #: Its best moves by name, each with a number from 0 to 1, and what that number is.
    top: list[tuple[str, float]] = field(default_factory=list)
    top_name: str = ""
    #: What it made of the position, and what that number is. The name is its chart's title.
    value: float | None = None
    value_name: str = ""
    #: Only where it is a true chance. It is then shown in place of `value`.
    win_chance: float | None = None
    #: The moves that a search expects, from its own on.
    line: list[str] = field(default_factory=list)


@dataclass
class Scene:
    """A position within one step of the env, such as a turn of a fight that the env plays out."""

    #: It is called before the next scene is asked for, unless this one is left out.
    draw: Callable[[], Picture]
    beat: Beat
    #: The move that is made in it, if any, and by whom if that is not the seat's player.
    move: str = ""
    player: str = ""
    seat: int = 0
    thought: Thought = field(default_factory=Thought)


class Teller:
    """Tells one game, in the first slot of a batch that has all its seats. It only reads the game.

    It is made before the game's reset. For each position in turn it is asked for its `beat`, then
    about the moves chosen there, and for its `picture`, which may be skipped. Once those moves are
    played, and after a reset between episodes, it is asked for `scenes`. The last position has no
    moves, and is followed by `reason`.

    Args:
        players: Who plays each seat.
        you: The user's own seat, if they have one.
    """

    #: The heading over the chapters' titles.
    chapter_name = "Chapter"
    #: Whether several actions can have one name. All the legal ones are then named, and added up.
    has_equal_moves = False
    #: By seat, where the game always has the same names and colours for them.
    named_sides: Sequence[Side] = ()

    def __init__(self, batch: Batch, players: Sequence[str], you: int | None) -> None:
        self.batch, self.players, self.you = batch, players, you

    def sides(self) -> list[Side]:
        """By seat. It is asked once, after the reset."""
        names = [f"Seat {seat}" for seat in range(len(self.players))]
        return [*self.named_sides] or [
            Side(name if len(names) > 1 else "Player", seat_colour(seat))
            for seat, name in enumerate(names)
        ]

    def beat(self) -> Beat:
        """With no charts in it, the page charts the rewards."""
        return Beat()

    def move_name(self, seat: int, action: np.ndarray) -> str:
        """Actions that have one name are shown as one move."""
        return self.batch.action_name(0, seat, action)

    def thought(self, agent: Any, seat: int, action: np.ndarray, usual: Thought) -> Thought:
        """`usual` is what `envs.agents.thoughts` finds. A game may know more, or better words."""
        return usual

    def picture(self, actions: Mapping[int, np.ndarray]) -> Picture:
        """The position, marked with what the `actions` that were chosen in it, by seat, touch."""
        return self.batch.picture(0, self.you)

    def scenes(self) -> Iterable[Scene]:
        """What happened within the last step or reset, before the position that it left."""
        return ()

    def reason(self) -> str:
        """Why the game ended as it did, with the score, in a sentence or two."""
        return ""

    def close(self) -> None:
        """Undoes whatever it did to follow the batch, which may play another game."""
