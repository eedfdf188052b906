"""A recorded game: how it is held in memory, built a step at a time, saved and loaded."""

from __future__ import annotations

import contextlib
import math
import os
import re
import zlib
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import metadata
from json import detect_encoding
from pathlib import Path
from typing import Any

from msgspec import Raw, ValidationError, json, structs

from envs.errors import SparringError
from envs.extras import DISTRIBUTION
from envs.options import encode, for_report, must_be_given
from envs.pictures import Picture
from envs.pictures.plain import text_picture
from envs.pictures.reading import Shape, Text
from envs.records import GZIP_MAGIC
from envs.registry import code_options, game_of
from envs.stored import MB, Damaged
from envs.story import Beat
from evaluation.outputs import check_replaceable, write_file
from evaluation.pages.shell import compress, in_iframe
from evaluation.replays import schema
from evaluation.replays.pages import INLINE_HEIGHT, replay_page
from evaluation.replays.schema import FORMAT, Drawing, Ending, Header, Scene, Side, Step, fit_name
from evaluation.replays.stories import Changes
from harnesses.kinds import expand_home, output_file

HEADERS, STEPS = json.Decoder(Header), json.Decoder(Step)
POSITIONS: json.Decoder[Step | Scene] = json.Decoder(Step | Scene)
RECORDS: json.Decoder[Step | Scene | Ending] = json.Decoder(Step | Scene | Ending)
SHAPES: json.Decoder[Shape] = json.Decoder(Shape)

PAGES, ANIMATIONS, PLAIN = (".html", ".htm"), (".gif",), (".json", ".jsonl")
#: These are refused, since the file would be a replay under a misleading name.
NOT_WRITTEN = (".mp4", ".webm", ".avi", ".mov", ".mkv", ".png", ".jpg", ".webp", ".svg")
LINE = re.compile(rb"\S[^\r\n]*")
GZIP_WINDOW = 16 + zlib.MAX_WBITS
#: A longer option is withheld, so that a header with several still fits its line.
MAX_OPTION_LENGTH = schema.MAX_SUMMARY_LENGTH // 32
#: The share of the limits on bytes and shapes for pictures, stories and scenes. The rest is for
#: moves and the last picture.
PICTURE_SHARE = 0.6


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
        self.header = _with_sides(HEADERS.decode(header))
        self.ending: Ending | None = None
        self.seats = len(self.header.players)
        self.lines = [header]
        self.size = len(header) + 1
        self._shapes: list[Raw] = []
        #: By shape: the total effort of painting all the shapes before it.
        self._efforts = array("d", [0])
        #: By step: its line. By line after the header: the line that holds its picture.
        self._line_of, self._drawn_at = array("L"), array("L")

    def add(self, line: bytes) -> None:
        _check_length(line, schema.MAX_LINE_LENGTH)
        if self.ending is not None:
            raise ValueError("it comes after the ending")
        if self.size + len(line) + 1 > schema.MAX_BYTES:
            raise ValueError(f"the replay is over {schema.MAX_BYTES // MB} MB")
        record = RECORDS.decode(line)
        if not isinstance(record, Ending):
            self._add_position(record)
        else:
            _check_length(line, schema.MAX_SUMMARY_LENGTH)
            if not len(record.outcomes) == len(record.returns) == self.seats or not len(self):
                raise ValueError("the ending is not that of this game")
            self.ending = record
        self.lines.append(line)
        self.size += len(line) + 1

    def _add_position(self, position: Step | Scene) -> None:
        if (is_step := isinstance(position, Step)) and len(self) == schema.MAX_STEPS:
            raise ValueError(f"the replay has over {schema.MAX_STEPS:,} steps")
        if not is_step and not (len(self) and self.scenes < schema.MAX_SCENES):
            raise ValueError(f"it is a scene before any step, or after {schema.MAX_SCENES:,}")
        seats = {move.seat for move in position.moves if move.seat < self.seats}
        paid = len(position.rewards) if isinstance(position, Step) else 0
        if len(seats) < len(position.moves) or paid not in (0, self.seats):
            raise ValueError("its seats are not those of the game")
        if position.drawing is not None:
            self._add_shapes(position.drawing)
        elif not len(self):
            raise ValueError("the first step has no picture")
        self._drawn_at.append(len(self.lines) if position.drawing else self._drawn_at[-1])
        if is_step:
            self._line_of.append(len(self.lines))

    def _add_shapes(self, drawing: Drawing) -> None:
        efforts, known = self._efforts, len(self._efforts)
        if len(self._shapes) + len(drawing.new) > schema.MAX_SHAPES:
            raise ValueError(f"the replay has over {schema.MAX_SHAPES:,} shapes")
        try:
            for shape in drawing.new:
                efforts.append(efforts[-1] + shape_effort(shape))
            if len(drawing.runs) % 2 or any(end >= len(efforts) for _, end in drawing.spans()):
                raise ValueError("its picture has a shape that the replay lacks")
            total = sum(efforts[end] - efforts[start] for start, end in drawing.spans())
            if total > schema.MAX_EFFORT:
                raise ValueError("its picture is too large to paint")
        except ValueError:
            del efforts[known:]
            raise
        self._shapes += drawing.new

    def __len__(self) -> int:
        return len(self._line_of)

    @property
    def scenes(self) -> int:
        """How many positions it has within its steps, such as those of a Slay run's fights."""
        return len(self._drawn_at) - len(self)

    def __getitem__(self, step: int) -> Step:
        return STEPS.decode(self.lines[self._line_of[step]])

    def __iter__(self) -> Iterator[Step]:
        return (self[step] for step in range(len(self)))

    def positions(self) -> Iterator[Step | Scene]:
        """Its steps with their scenes, as the page numbers them."""
        return map(POSITIONS.decode, self.lines[1 : 1 + len(self._drawn_at)])

    def position_of(self, step: int) -> int:
        return self._line_of[step] - 1

    def picture(self, step: int) -> Picture:
        return self.picture_at(self.position_of(step))

    def picture_at(self, position: int) -> Picture:
        """Of one of its `positions`."""
        drawing = POSITIONS.decode(self.lines[self._drawn_at[position]]).drawing
        assert drawing is not None
        shapes = [shape for start, end in drawing.spans() for shape in self._shapes[start:end]]
        listed = json.decode(json.encode(shapes))
        return Picture(drawing.width, drawing.height, drawing.background, listed)

    def as_bytes(self) -> bytes:
        return b"\n".join([*self.lines, b""])

    def gzipped(self) -> bytes:
        return compress(self.as_bytes())

    def page(self) -> str:
        lines = [json.encode(self.header), *self.lines[1:], b""]
        return replay_page(self.header, compress(b"\n".join(lines)))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes a page for `.html`, an animation for `.gif`, and otherwise the replay itself.

        A replay replaces an earlier replay, but no other file.
        """
        file = check_target(path, "the path")
        if (suffix := file.suffix.lower()) in PAGES:
            write_file(file, self.page().encode())
        elif suffix in ANIMATIONS:
            from evaluation.replays.animation import animate  # It loads Pillow.

            write_file(file, animate(self))
        else:
            write_file(file, self.as_bytes() if suffix in PLAIN else self.gzipped())
        return file

    def __str__(self) -> str:
        header, result = self.header, self.ending or "In play."
        game = f"{header.env}, seed {header.seed}, {len(self) - 1:,} steps"
        return fit_name(f"{game}: {result}")

    def __repr__(self) -> str:
        return f"<Replay of {self}>"

    def _repr_html_(self) -> str:
        return in_iframe(self.page(), "Replay", INLINE_HEIGHT)


def _with_sides(header: Header) -> Header:
    """Version 1 stores no sides, though its pictures have the game's own names and colours."""
    seats = len(header.players)
    game = game_of(header.env) if header.version == 1 and seats > 1 else None
    if game and len(sides := game.teller().named_sides) == seats:
        header.sides = [Side(*side) for side in sides]
    return header


def shape_effort(stored: Raw) -> float:
    try:
        shape = SHAPES.decode(stored)
    except ValidationError as error:
        raise ValueError(f"it has a shape that cannot be drawn: {error}") from None
    if isinstance(shape, Text) and shape.area > schema.MAX_TEXT_AREA:
        raise ValueError("a text is too large")
    return shape.effort()


def _check_length(line: bytes, limit: int) -> None:
    if len(line) > limit:
        raise ValueError(f"it is over {limit:,} bytes long")


def make_header(
    env: str,
    options: Mapping[str, Any],
    *,
    seed: object,
    players: Sequence[str],
    pace: float,
    made_by: Any,
    engine: Mapping[str, str] | None = None,
) -> Header:
    header = Header(
        **schema.FORMAT.stamp,
        env=fit_name(env),
        seed=fit_name(seed),
        players=[*map(fit_name, players)],
        pace=min(max(float(pace), 0.1), 1000),
        made_by=made_by,
        versions=versions_with(engine or {}),
    )
    for name, value in options.items():
        stored = encode(value, name=name)
        is_private = value is not None and must_be_given(name, stored, code_options(env))
        if is_private or not _fits(stored):
            header.withheld.append(name)
            continue
        header.options[name] = for_report(value, name)
        if header.options[name] != stored:
            header.exact[name] = stored
    return header


def _fits(option: Any) -> bool:
    try:
        return len(json.encode(option)) <= MAX_OPTION_LENGTH
    except UnicodeError:  # A path that is not valid text.
        return False


def versions_with(engine: Mapping[str, str]) -> dict[str, str]:
    """The versions of the packages that decide how a game goes: `Spec.engine`'s, and ours."""
    versions = dict(engine)
    with contextlib.suppress(metadata.PackageNotFoundError):
        versions[DISTRIBUTION] = metadata.version(DISTRIBUTION)
    return versions


class NotAReplay(SparringError):
    pass


class Writer:
    """Builds a replay within the format's limits.

    A game with too many pictures keeps fewer and fewer of them, so that all its moves fit.
    """

    def __init__(self, header: Header) -> None:
        self.replay = Replay(json.encode(header))
        #: By the JSON of each shape so far: its number.
        self._numbers: dict[bytes, int] = {}
        self._picture_bytes, self._changes = 0, Changes()

    @property
    def is_full(self) -> bool:
        """Whether there is room only for a last position and the ending."""
        room = 2 * schema.MAX_LINE_LENGTH + 2 * schema.MAX_SUMMARY_LENGTH
        return (
            len(self.replay) >= schema.MAX_STEPS - 1 or self.replay.size + room > schema.MAX_BYTES
        )

    def add(
        self,
        position: Step | Scene,
        draw: Callable[[], Picture],
        beat: Beat | None = None,
        is_last: bool = False,
    ) -> None:
        is_scene, size = isinstance(position, Scene), self.replay.size
        if is_scene and (self._room_used >= 1 or self.replay.scenes == schema.MAX_SCENES):
            return
        is_drawn = is_last or self._is_drawn(len(self.replay.lines) - 1)
        position.story = self._changes.since(beat or Beat(), is_brief=not is_drawn)
        if is_drawn:
            picture = draw()
            try:
                self._add_drawn(position, picture)
            except ValueError as error:
                self._add_drawn(position, text_picture(f"This picture cannot be kept: {error}"))
        else:
            self._add(position)
        # A step's moves are always kept, so they take none of this room.
        kept = 0 if is_scene else len(json.encode(structs.replace(position, story=None))) + 1
        self._picture_bytes += self.replay.size - size - kept

    def end(self, ending: Ending) -> None:
        self._add(ending)

    @property
    def _room_used(self) -> float:
        used = max(self._picture_bytes / schema.MAX_BYTES, len(self._numbers) / schema.MAX_SHAPES)
        return used / PICTURE_SHARE

    def _is_drawn(self, position: int) -> bool:
        """The gap between pictures grows fourfold each time half their remaining room is used."""
        return (used := self._room_used) < 1 and position % 4 ** int(-math.log2(1 - used)) == 0

    def _add_drawn(self, position: Step | Scene, picture: Picture) -> None:
        """Stores the shapes that are new, and the picture as runs of consecutive numbers."""
        known = self._numbers
        new: dict[bytes, int] = {}
        runs: list[int] = []
        following = -1
        for shape in map(json.encode, picture.shapes):
            if (number := known.get(shape)) is None:
                number = new.setdefault(shape, len(known) + len(new))
            if number == following:
                runs[-1] += 1
            else:
                runs += number, 1
            following = number + 1
        shapes = [*map(Raw, new)]
        drawing = Drawing(picture.width, picture.height, picture.background, shapes, runs)
        self._add(structs.replace(position, drawing=drawing))
        known |= new

    def _add(self, record: Step | Scene | Ending) -> None:
        try:
            self.replay.add(json.encode(record))
        except ValueError as error:
            raise SparringError(f"A replay cannot hold this step: {error}.") from None


def load_replay(path: str | os.PathLike[str]) -> Replay:
    """Reads a replay. It needs no env, and runs nothing that the file names."""
    file = _as_path(path)
    try:
        if file.exists() and not file.is_file():
            raise SparringError(f"{path} is not a file. Pass one that --record wrote.")
        with file.open("rb") as stream:
            data = stream.read(min(file.stat().st_size, schema.MAX_BYTES) + 1)
    except OSError as error:
        raise SparringError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return parse_replay(data, str(path))


def parse_replay(data: bytes, origin: str = "The file") -> Replay:
    """A file's contents, gzipped or not. Anything but a whole replay raises SparringError."""
    data = _unpacked(data, origin)
    try:
        data = data.decode(detect_encoding(data)).encode()
    except UnicodeError:
        _check_stamp(data, origin)
        raise _damaged(origin, "it is not UTF-8 text") from None
    lines = (found[0] for found in LINE.finditer(data))
    first, number = next(lines, b""), 1
    _check_stamp(first, origin)
    try:
        replay = Replay(first)
        for line in lines:
            number += 1
            replay.add(line)
    except (ValueError, RecursionError) as error:
        raise _damaged(origin, f"line {number}: {fit_name(error)}") from None
    if replay.ending is None:
        raise _damaged(origin, "it has no ending")
    return replay


def _unpacked(data: bytes, origin: str) -> bytes:
    is_whole = True
    if len(data) <= schema.MAX_BYTES and data.startswith(GZIP_MAGIC):
        stream = zlib.decompressobj(GZIP_WINDOW)
        try:
            data = stream.decompress(data, schema.MAX_BYTES + 1)
        except zlib.error:
            raise _damaged(origin, "it does not unpack") from None
        is_whole = stream.eof
    if len(data) > schema.MAX_BYTES:
        # A later format may allow more, and then the error should name its version.
        _check_stamp(data, origin)
        raise SparringError(
            f"{origin} holds over {schema.MAX_BYTES // MB} MB, which no replay does. "
            "Check the path."
        )
    if not is_whole:
        raise _damaged(origin, "it is cut off")
    return data


def _check_stamp(data: bytes, origin: str) -> None:
    try:
        FORMAT.parse(data[: schema.MAX_SUMMARY_LENGTH].partition(b"\n")[0], origin)
    except Damaged:
        raise NotAReplay(
            f"{origin} is not a Sparring replay. Pass a file that --record wrote."
        ) from None


def _damaged(origin: str, cause: str) -> SparringError:
    return SparringError(f"{origin} is a damaged replay ({cause}). Copy or record it again.")


def _as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise SparringError(f"{path!r} is not a path. Pass one such as 'game.replay'.")
    return expand_home(path)


def check_target(path: str | os.PathLike[str], flag: str) -> Path:
    """Called before a game is played, so that a mistake in the path costs nothing."""
    file = _as_path(path)
    if file.suffix.lower() in NOT_WRITTEN:
        raise SparringError(f"{flag} cannot be a {file.suffix} file. Use .replay, .html or .gif.")
    output_file().read(file, flag)
    if file.suffix.lower() not in (*PAGES, *ANIMATIONS):
        check_replaceable(file, "replay", _starts_a_replay)
    return file


def _starts_a_replay(data: bytes) -> bool:
    """A damaged one counts, but not one of a newer format."""
    try:
        if data.startswith(GZIP_MAGIC):
            data = zlib.decompressobj(GZIP_WINDOW).decompress(data, schema.MAX_SUMMARY_LENGTH)
        _check_stamp(data, "It")
    except (zlib.error, SparringError):
        return False
    return True
