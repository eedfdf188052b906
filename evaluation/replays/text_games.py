"""Games that a person plays in the terminal: a seat of any env, or a game's own `WholeGame`."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from envs.errors import SparringError
from envs.masks import split_mask
from envs.play import Menu, TextGame, WholeGame
from envs.registry import optional_module
from envs.spec import unpack_masks
from evaluation.replays.games import make_header
from evaluation.replays.players import YOU
from evaluation.replays.positions import observation_text
from evaluation.replays.recording import Recording
from evaluation.replays.schema import Ending, Move, Step, fit_name
from evaluation.replays.writer import Writer

#: Steps a second: a person's game has screens to read.
READING_PACE = 1.5
#: More choices than this are narrowed down by their first words.
MAX_MENU_LENGTH = 40


def own_text_game(env: object) -> Callable[..., TextGame] | None:
    """What makes the text game that an env's game brings, if it brings one."""
    return getattr(optional_module(env, "play"), "TextGame", None)


class SeatGame:
    """Asks for an action's components in turn, but for those that have one legal value."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._batch = recording, recording.batch
        self._seat = recording.players.index(YOU)
        self._chosen: list[int] = []
        self._said: list[str] = []
        #: The values of the next component that a long menu has been narrowed to.
        self._narrowed: list[int] = []
        self.title = f"Seed {recording.replay.header.seed}, seat {self._seat}"
        extras = optional_module(recording.replay.header.env, "play")
        self._question = getattr(extras, "question", None)
        self.pages: Mapping[str, Callable[[], str]] = {
            word: partial(page, self._batch) for word, page in getattr(extras, "PAGES", {}).items()
        }

    def overview(self) -> str:
        # A game's text is what the seat to move knows, so it waits for that to be the person's.
        while not (self._recording.is_over or self._batch.buffers.acting[0, self._seat]):
            self._recording.step()
        try:
            return self._batch.render(0)
        except SparringError:
            return observation_text(self._batch)

    def menu(self) -> Menu | None:
        batch = self._batch
        while not self._recording.is_over:
            if not batch.buffers.acting[0, self._seat]:
                self._recording.step()
            elif len(values := self._values()) == 1:
                self._take(values[0])
            else:
                text = "\n".join(filter(None, [self.overview(), self._prompt()]))
                return Menu(text, [label for label, _ in self._choices()])
        return None

    def choose(self, picks: list[int]) -> None:
        label, self._narrowed = self._choices()[picks[0]]
        if len(self._narrowed) == 1:
            self._said.append(label)
            self._take(self._narrowed.pop())

    def _choices(self) -> list[tuple[str, list[int]]]:
        """Each label, with the values that it stands for."""
        words = {value: self._name(value).split() for value in self._narrowed or self._values()}
        shared = len(_first_words(words.values()))
        groups: dict[tuple[str, ...], list[int]] = {}
        for value, name in words.items():
            groups.setdefault(tuple(name[: shared + 1]), []).append(value)
        if len(words) <= MAX_MENU_LENGTH or len(groups) == 1:
            return [(" ".join(name), [value]) for value, name in words.items()]
        starts = ((_first_words(map(words.__getitem__, each)), each) for each in groups.values())
        return [(" ".join(start) + " ..." * (len(each) > 1), each) for start, each in starts]

    def _take(self, value: int) -> None:
        self._chosen.append(value)
        if len(self._chosen) == len(self._batch.spec.components):
            action, self._chosen, self._said = self._chosen, [], []
            self._recording.step(action)

    def ending(self) -> str:
        ending = self._recording.replay.ending
        assert ending is not None
        words = {1: "You won.", -1: "You lost.", 0: ending.summary}
        return f"{self.overview()}\n{words[ending.outcomes[self._seat]]}"

    def _prompt(self) -> str:
        if self._question and self._chosen:
            return self._question(self._batch, self._seat, self._chosen)
        return f"So far: {', '.join(self._said)}" if self._said else ""

    def _values(self) -> list[int]:
        spec, component = self._batch.spec, len(self._chosen)
        bits = unpack_masks(self._batch.buffers.masks[0, self._seat], spec.mask_bits)
        allowed = split_mask(spec, bits)[component]
        if (earlier := spec.depends_on.get(component)) is not None:
            start = spec.mask_tables[component] + self._chosen[earlier] * len(allowed)
            allowed = bits[start : start + len(allowed)]
        return np.flatnonzero(allowed).tolist()

    def _name(self, value: int) -> str:
        return fit_name(self._batch.choice_name(0, self._seat, [*self._chosen, value]))


def _first_words(names: Iterable[list[str]]) -> list[str]:
    """Those that all the names begin with."""
    places = takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))
    return [words[0] for words in places]


class RecordedGame:
    """A `WholeGame` that is recorded as it is played. An action is the picks from a menu."""

    def __init__(self, game: WholeGame, env: str, options: Mapping[str, Any]) -> None:
        self._game, self.steps = game, 0
        self.title, self.pages = game.title, game.pages
        self.overview, self.menu, self.ending = game.overview, game.menu, game.ending
        header = make_header(
            env,
            options,
            seed=game.seed_text,
            players=[YOU.name],
            pace=READING_PACE,
            made_by="terminal",
        )
        self._writer = Writer(header)
        self.replay = self._writer.replay

    def choose(self, picks: list[int]) -> None:
        menu = self.menu()
        assert menu is not None
        if self._writer.is_full:
            self.end()
        if self.replay.ending is None:
            step, name = menu_position(menu), ", ".join(menu.labels[pick] for pick in picks)
            step.moves = [Move(0, list(picks), fit_name(name or "None"))]
            self._writer.add(step, self._game.picture)
        self._game.choose(picks)
        self.steps += 1

    def end(self) -> None:
        if self.replay.ending is None:
            self._writer.add(menu_position(self.menu()), self._game.picture, is_last=True)
            self._writer.end(text_ending(self._game))


def menu_position(menu: Menu | None) -> Step:
    if menu is None:
        return Step(0, 0)
    choices = len(menu.labels), menu.least, menu.most, sorted(menu.barred)
    return Step(zlib.crc32(menu.text.encode()), zlib.crc32(repr(choices).encode()))


def text_ending(game: WholeGame) -> Ending:
    if game.menu() is not None:
        return Ending("stopped", [0], [0], "The game was stopped before its end.")
    return Ending("finished", [game.outcome()], [game.outcome()], fit_name(game.ending()))
