"""The replay format: JSON Lines of a `Header`, a `Step` for each position, and an `Ending`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

from envs.errors import printable
from envs.pictures import reading
from envs.stored import MB, Format

#: The size of a replay once it is unpacked.
MAX_BYTES = 64 * MB
FORMAT = Format("sparring-replay", 1, MAX_BYTES)
MAX_LINE_LENGTH = 4 * MB
#: For the header and the ending.
MAX_SUMMARY_LENGTH = MB // 4
MAX_STEPS = 100_000
MAX_SHAPES = 1_000_000
#: The `effort()` of all the shapes of one picture.
MAX_EFFORT = 200_000_000
#: One text's letters times their size squared.
MAX_TEXT_AREA = 100_000
MAX_SEATS = 256
MAX_NAME_LENGTH = 500

Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
Count = Annotated[int, Meta(ge=0, lt=2**32)]
Figure = Annotated[float, Meta(ge=-1e300, le=1e300)]
Chance = Annotated[float, Meta(ge=0, le=1)]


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


class Move(Struct, omit_defaults=True):
    seat: Count
    action: list[Count]
    name: Name
    #: For a policy: its likeliest actions, the place among them of the one played, and the return
    #: that it expected.
    top: Annotated[list[tuple[Name, Chance]], Meta(max_length=32)] = []
    pick: Count = 0
    value: Figure | None = None
    #: For someone's own program: its move in the real game's terms, where no action holds it.
    raw: list[list[Figure | None]] = []
    #: The continuous part of the action.
    reals: list[Figure] = []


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


def fit_name(text: object) -> str:
    """Any text, as a `Name`: on one line, with no control codes, and cut to length."""
    words = printable(" ".join(str(text)[: 2 * MAX_NAME_LENGTH].split()))
    return words if len(words) <= MAX_NAME_LENGTH else f"{words[: MAX_NAME_LENGTH - 3]}..."
