"""Records a game's own `TextGame`, which has no batch. An action is the picks from a menu."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Any

from envs.play import Menu, TextGame
from evaluation.replays.recording import STOPPED
from evaluation.replays.schema import Ending, Move, Step, fit_name
from evaluation.replays.writer import Writer, make_header

#: Steps a second: a person's game has screens to read.
READING_PACE = 1.5


class TextRecording:
    def __init__(self, game: TextGame, env: str, options: Mapping[str, Any], player: str) -> None:
        header = make_header(
            env,
            options,
            seed=game.seed_text,
            players=[player],
            pace=READING_PACE,
            made_by="terminal",
        )
        self._game, self._writer = game, Writer(header)
        self.replay = self._writer.replay

    def before_move(self, menu: Menu, picks: list[int]) -> None:
        if self._writer.is_full:
            self.end()
        if self.replay.ending is None:
            step, name = menu_position(menu), ", ".join(menu.labels[pick] for pick in picks)
            step.moves = [Move(0, list(picks), fit_name(name or "None"))]
            self._writer.add(step, self._game.picture)

    def end(self) -> None:
        if self.replay.ending is None:
            self._writer.add(menu_position(self._game.menu()), self._game.picture, is_last=True)
            self._writer.end(text_ending(self._game))


def menu_position(menu: Menu | None) -> Step:
    if menu is None:
        return Step(0, 0)
    choices = len(menu.labels), menu.least, menu.most, sorted(menu.barred)
    return Step(zlib.crc32(menu.text.encode()), zlib.crc32(repr(choices).encode()))


def text_ending(game: TextGame) -> Ending:
    if game.menu() is not None:
        return Ending("stopped", [0], [0], STOPPED)
    return Ending("finished", [game.outcome()], [game.outcome()], fit_name(game.ending()))
