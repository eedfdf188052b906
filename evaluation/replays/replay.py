"""A recorded game in memory."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterator
from pathlib import Path

from msgspec import json

from envs.pictures import Picture
from envs.pictures.reading import read_picture
from envs.stored import MB
from evaluation.replays import schema
from evaluation.replays.effort import effort
from evaluation.replays.schema import Drawing, Ending, Header, Step, fit_name

HEADERS = json.Decoder(Header)
RECORDS: json.Decoder[Step | Ending] = json.Decoder(Step | Ending)
STEPS = json.Decoder(Step)


class Replay:
    """A game's pictures and moves. `len` counts its positions, and a notebook shows it as a page.

    It keeps the lines of its file, and decodes a step when asked, so its memory is a small multiple
    of the file's unpacked size. Every line is checked as it is added, whether it is read or
    recorded, and a bad one raises ValueError and changes nothing.

    Attributes:
        header: The env, its options, the seed and the players.
        ending: The result, or None while the game is being played.
    """

    def __init__(self, header: bytes) -> None:
        _check_length(header, schema.MAX_SUMMARY_LENGTH)
        self.header = HEADERS.decode(header)
        self.ending: Ending | None = None
        self.lines = [header]
        self.size = len(header) + 1
        self._shapes: list[bytes] = []
        #: The effort of all the shapes before each one.
        self._costs = array("d", [0])
        #: By step: the step that holds its picture.
        self._drawn_at = array("L")

    def add(self, line: bytes) -> None:
        _check_length(line, schema.MAX_LINE_LENGTH)
        if self.ending is not None:
            raise ValueError("it comes after the ending")
        if self.size + len(line) + 1 > schema.MAX_BYTES:
            raise ValueError(f"the replay is over {schema.MAX_BYTES // MB} MB")
        record = RECORDS.decode(line)
        if isinstance(record, Step):
            self._add_step(record)
        else:
            _check_length(line, schema.MAX_SUMMARY_LENGTH)
            if not len(record.outcomes) == len(record.returns) == self.seats or not len(self):
                raise ValueError("the ending is not that of this game")
            self.ending = record
        self.lines.append(line)
        self.size += len(line) + 1

    def _add_step(self, step: Step) -> None:
        if len(self) == schema.MAX_STEPS:
            raise ValueError(f"the replay has over {schema.MAX_STEPS:,} steps")
        seats = {move.seat for move in step.moves if move.seat < self.seats}
        if len(seats) < len(step.moves) or len(step.rewards) not in (0, self.seats):
            raise ValueError("its seats are not those of the game")
        if step.drawing is not None:
            self._add_shapes(step.drawing)
        elif not len(self):
            raise ValueError("the first step has no picture")
        self._drawn_at.append(len(self) if step.drawing else self._drawn_at[-1])

    def _add_shapes(self, drawing: Drawing) -> None:
        canvas = {name: getattr(drawing, name) for name in ("width", "height", "background")}
        read_picture(canvas | {"shapes": drawing.new}, "it")
        costs, known = self._costs, len(self._costs)
        if len(self._shapes) + len(drawing.new) > schema.MAX_SHAPES:
            raise ValueError(f"the replay has over {schema.MAX_SHAPES:,} shapes")
        try:
            for shape in drawing.new:
                costs.append(costs[-1] + effort(shape))
            if len(drawing.runs) % 2 or any(end >= len(costs) for _, end in _spans(drawing)):
                raise ValueError("its picture has a shape that the replay lacks")
            cost = sum(costs[end] - costs[start] for start, end in _spans(drawing))
            if cost > schema.MAX_EFFORT:
                raise ValueError("its picture is too large to paint")
        except ValueError:
            del costs[known:]
            raise
        self._shapes += map(json.encode, drawing.new)

    @property
    def seats(self) -> int:
        return len(self.header.players)

    def __len__(self) -> int:
        return len(self._drawn_at)

    def __getitem__(self, step: int) -> Step:
        return STEPS.decode(self.lines[1 + range(len(self))[step]])

    def __iter__(self) -> Iterator[Step]:
        return (self[step] for step in range(len(self)))

    def picture(self, step: int) -> Picture:
        drawing = self[self._drawn_at[step]].drawing
        assert drawing is not None
        shapes = (shape for start, end in _spans(drawing) for shape in self._shapes[start:end])
        listed = json.decode(b"[%b]" % b",".join(shapes))
        return Picture(drawing.width, drawing.height, drawing.background, listed)

    def as_bytes(self) -> bytes:
        return b"\n".join([*self.lines, b""])

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes a page for `.html`, an animation for `.gif`, and otherwise the replay itself."""
        from evaluation.replays.files import save_replay

        return save_replay(self, path)

    def __str__(self) -> str:
        header, result = self.header, self.ending.summary if self.ending else "In play."
        game = f"{header.env}, seed {header.seed}, {len(self) - 1:,} steps"
        return fit_name(f"{game}: {result}")

    def __repr__(self) -> str:
        return f"<Replay of {self}>"

    def _repr_html_(self) -> str:
        from evaluation.replays.pages import inline_page

        return inline_page(self)


def _spans(drawing: Drawing) -> Iterator[tuple[int, int]]:
    runs = iter(drawing.runs)
    return ((start, start + count) for start, count in zip(runs, runs, strict=False))


def _check_length(line: bytes, longest: int) -> None:
    if len(line) > longest:
        raise ValueError(f"it is over {longest:,} bytes long")
