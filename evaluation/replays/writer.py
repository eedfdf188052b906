"""Builds a replay a step at a time, and keeps it within the format's limits."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from typing import Any

from msgspec import Raw, json, structs

from envs.errors import SparringError
from envs.extras import DISTRIBUTION
from envs.options import encode, for_report, must_be_given
from envs.pictures import Picture
from envs.pictures.plain import text_picture
from envs.registry import code_options
from evaluation.replays import schema
from evaluation.replays.replay import Replay
from evaluation.replays.schema import Drawing, Ending, Header, Step, fit_name

#: So that a header with several long options still fits its line.
MAX_OPTION_LENGTH = schema.MAX_SUMMARY_LENGTH // 32
#: Pictures' share of the limits on bytes and shapes. The rest is for moves and the last picture.
PICTURE_SHARE = 0.6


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


class Writer:
    """A game with too many pictures keeps fewer and fewer of them, so that all its moves fit."""

    def __init__(self, header: Header) -> None:
        self.replay = Replay(json.encode(header))
        #: By the JSON of each shape so far: its number.
        self._numbers: dict[bytes, int] = {}
        self._picture_bytes = 0

    @property
    def is_full(self) -> bool:
        """Whether there is room only for a last position and the ending."""
        room = 2 * schema.MAX_LINE_LENGTH + 2 * schema.MAX_SUMMARY_LENGTH
        return (
            len(self.replay) >= schema.MAX_STEPS - 1 or self.replay.size + room > schema.MAX_BYTES
        )

    def add(self, step: Step, draw: Callable[[], Picture], is_last: bool = False) -> None:
        if not (is_last or self._is_drawn(len(self.replay))):
            self._add(step)
            return
        picture = draw()
        try:
            self._add_drawn(step, picture)
        except ValueError as error:
            self._add_drawn(step, text_picture(f"This picture cannot be kept: {error}"))

    def end(self, ending: Ending) -> None:
        self._add(ending)

    def _is_drawn(self, step: int) -> bool:
        """The gap between pictures grows fourfold each time half their remaining room is used."""
        used = max(self._picture_bytes / schema.MAX_BYTES, len(self._numbers) / schema.MAX_SHAPES)
        used /= PICTURE_SHARE
        return used < 1 and step % 4 ** int(-math.log2(1 - used)) == 0

    def _add_drawn(self, step: Step, picture: Picture) -> None:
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
        drawn = json.encode(drawing)
        self._add(structs.replace(step, drawing=Raw(drawn)))
        known |= new
        self._picture_bytes += len(drawn)

    def _add(self, record: Step | Ending) -> None:
        try:
            self.replay.add(json.encode(record))
        except ValueError as error:
            raise SparringError(f"A replay cannot hold this step: {error}.") from None
