"""The replay format: JSON Lines of a `Header`, a `Step` for each position, and an `Ending`.

Version 1 is version 2 without scenes, and without what `envs.story` tells.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

from envs.errors import printable
from envs.pictures import reading
from envs.pictures.palette import seat_colour
from envs.stored import MB, Format

#: The size of a replay once it is unpacked.
MAX_BYTES = 64 * MB
FORMAT = Format("sparring-replay", 2, MAX_BYTES)
MAX_LINE_LENGTH = 4 * MB
#: For the header and the ending.
MAX_SUMMARY_LENGTH = MB // 4
MAX_STEPS = MAX_SCENES = 100_000
MAX_SHAPES = 1_000_000
#: The `effort()` of all the shapes of one picture.
MAX_EFFORT = 200_000_000
#: One text's letters times their size squared.
MAX_TEXT_AREA = 100_000
MAX_SEATS = 256
MAX_NAME_LENGTH, MAX_TEXT_LENGTH = 500, 4000
#: Of a move: its alternatives, and the moves of its main line.
MAX_TOP = 32

Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Facts = dict[Name, Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]]
Count = Annotated[int, Meta(ge=0, lt=2**32)]
Figure = Annotated[float, Meta(ge=-1e300, le=1e300)]
Chance = Annotated[float, Meta(ge=0, le=1)]


class Side(Struct, omit_defaults=True):
    name: Name
    colour: reading.Colour
    note: Name = ""


class Header(Struct, omit_defaults=True):
    format: str
    version: int
    #: An id, or the name of a user's env.
    env: Name
    seed: Name
    #: By seat.
    players: Annotated[list[Name], Meta(min_length=1, max_length=MAX_SEATS)]
    #: The steps a second at which to show it.
    pace: Annotated[float, Meta(ge=0.1, le=1000)]
    #: What it was played in: one of our ids, a game's own `TextGame`, or an env with no id.
    made_by: Literal["id", "terminal", "user"]
    #: The env's options, each as the nearest JSON value.
    options: dict[Name, Any] = {}
    #: The options that JSON would change, such as a tuple, as `envs.options.encode` gives them.
    exact: dict[Name, Any] = {}
    #: Options whose values are left out, since they are code, secret or not plain data.
    withheld: list[Name] = []
    #: The versions of Sparring, and of any engine that is another package.
    versions: dict[Name, Name] = {}
    #: By seat, or empty for numbered seats in the palette's colours.
    sides: list[Side] = []
    #: The user's own seat.
    you: Count | None = None
    chapter_name: Name = "Chapter"

    def __post_init__(self) -> None:
        if len(self.sides) not in (0, len(self.players)):
            raise ValueError("its sides are not those of its players")

    def side(self, seat: int) -> Side:
        return self.sides[seat] if self.sides else Side(f"Seat {seat}", seat_colour(seat))


class Move(Struct, omit_defaults=True):
    seat: Count
    action: list[Count]
    name: Name
    #: For a policy: its likeliest actions, the place among them of the one played, and the return
    #: that it expected.
    top: Annotated[list[tuple[Name, Chance]], Meta(max_length=MAX_TOP)] = []
    pick: Count = 0
    value: Figure | None = None
    #: For someone's own program: its move in the real game's terms, where no action holds it.
    raw: list[list[Figure | None]] = []
    #: The continuous part of the action.
    reals: list[Figure] = []
    #: The rest of an `envs.story.Thought`.
    top_name: Name = ""
    value_name: Name = ""
    win_chance: Chance | None = None
    line: Annotated[list[Name], Meta(max_length=MAX_TOP)] = []
    #: In a scene: who made it, if not the seat's player.
    player: Name = ""


class Story(Struct, omit_defaults=True):
    """What has changed of an `envs.story.Beat`. Whatever is left out stands as it was."""

    facts: Facts | None = None
    seats: Annotated[list[Facts], Meta(max_length=MAX_SEATS)] | None = None
    charts: dict[Name, list[Figure | None] | dict[Name, Figure | None]] = {}
    chapters: dict[Name, Facts] = {}
    moments: list[tuple[Name, Count | None]] = []


class Drawing(Struct):
    """A picture. A replay numbers its shapes as they first appear, and holds each one once."""

    width: reading.Side
    height: reading.Side
    background: reading.Colour
    #: The JSON of each shape that appears here first.
    new: Annotated[list[Raw], Meta(max_length=reading.MAX_SHAPES)]
    #: The shapes in order, as pairs: a shape's number, and the length of the run that it starts.
    runs: list[Count]

    def spans(self) -> Iterator[tuple[int, int]]:
        """The number at which each run starts, and the one after its last."""
        runs = iter(self.runs)
        return ((start, start + count) for start, count in zip(runs, runs, strict=False))


class Step(Struct, tag="step", omit_defaults=True):
    """A position, and the moves that were made in it. The end of an episode has none."""

    #: Checksums of what the acting seats saw, and of who could do what.
    seen: Count
    legal: Count
    #: By seat: paid on reaching the position. Empty where nothing was.
    rewards: list[Figure] = []
    moves: list[Move] = []
    #: None leaves the last picture standing.
    drawing: Drawing | None = None
    story: Story | None = None


class Scene(Struct, tag="scene", omit_defaults=True):
    """A position within the step before it, which is shown but not played back."""

    moves: list[Move] = []
    drawing: Drawing | None = None
    story: Story | None = None


class Ending(Struct, tag="ending", omit_defaults=True):
    #: A game is truncated by its cap or a fault, and stopped by whoever was recording it.
    state: Literal["finished", "truncated", "stopped"]
    #: By seat: 1 for a win, -1 for a loss, otherwise 0.
    outcomes: list[Literal[-1, 0, 1]]
    returns: list[Figure]
    #: The result, as a sentence.
    summary: Name
    stats: dict[Name, Figure | Name] = {}
    #: Whether someone's program lost it by its own fault, so that the rules did not decide it.
    forfeited: bool = False
    #: Why, in the game's own words.
    reason: Name = ""

    def __str__(self) -> str:
        return f"{self.summary} {self.reason}".rstrip()


def fit_name(text: object, length: int = MAX_NAME_LENGTH) -> str:
    """Any text, as a `Name`: on one line, with no control codes, and cut to length."""
    words = printable(" ".join(str(text)[: 2 * length].split()))
    return words if len(words) <= length else f"{words[: length - 3]}..."
