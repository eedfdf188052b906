"""A person plays in the terminal, by numbered choices: a seat of any env, or a `TextGame`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from envs.agents.protocol import Decisions
from envs.batch import Batch
from envs.errors import SparringError
from envs.game import Play
from envs.masks import split_mask
from envs.play import Menu
from envs.spec import unpack_masks
from evaluation.replays.recording import YOU, Recording, observation_text
from evaluation.replays.schema import Ending, fit_name

QUIT, HELP, NOTHING = "quit", "help", "none"
#: More choices than this are narrowed down by their first words.
MAX_MENU_LENGTH = 40
#: A person picks a continuous value from this many, evenly spaced.
REAL_CHOICES = 9
#: What a person may look at without making a move, by the word that shows it.
Pages = Mapping[str, Callable[[], str]]


class Quit(Exception):
    """The person has quit, or the input has ended."""


def play(
    recording: Recording, files: Sequence[Path], title: str, pages: Pages, ending: Callable[[], str]
) -> None:
    """Plays until the game ends or the person quits, and saves the replay."""
    print(f"{title}\n{_help(pages)}")
    with recording.saving(files):
        try:
            while not recording.is_over:
                recording.step()
            print(f"\n{ending()} {title}")
        except Quit:
            print(f"Stopped. {title}")


class HumanPlayer:
    """An agent that asks the person at the terminal, who has one seat of a batch's only slot."""

    name = YOU

    def __init__(self, batch: Batch, seat: int, game: Play) -> None:
        self._batch, self._seat, self._game = batch, seat, game
        self.pages = {word: partial(page, batch, seat) for word, page in game.pages.items()}
        #: Actions for the coming decisions, where one answer gave several.
        self._planned: list[Any] = []

    def last_words(self, ending: Ending | None) -> str:
        assert ending is not None
        words = {1: "You won.", -1: "You lost.", 0: ending.summary}
        return f"{self.view()}\n{words[ending.outcomes[self._seat]]}"

    def view(self) -> str:
        if self._game.view:
            return self._game.view(self._batch, self._seat)
        try:
            return self._batch.render(0)
        except SparringError:
            return observation_text(self._batch)

    def choose(self, decisions: Decisions) -> np.ndarray:
        if not self._planned:
            own, asking = self._game.ask_actions, partial(ask, self.pages)
            self._planned = own(self._batch, self._seat, asking) if own else [self._ask_action()]
        return np.array([self._planned.pop(0)])

    def _ask_action(self) -> list[float]:
        """Asks for each component in turn, skipping those that have one legal value."""
        chosen: list[int] = []
        said: list[str] = []
        for _ in self._batch.spec.components:
            values, label = self._legal_values(chosen), None
            while len(values) > 1:
                choices = _menu_of({value: self._name(chosen, value) for value in values})
                text = "\n".join(filter(None, [self.view(), self._prompt(chosen, said)]))
                (pick,) = ask(self.pages, Menu(text, [label for label, _ in choices]))
                label, values = choices[pick]
            chosen += values
            said += [label] if label else []
        return [*chosen, *map(self._ask_real, range(self._batch.spec.reals))]

    def _ask_real(self, index: int) -> float:
        box: Any = self._batch.spec.continuous
        values = np.linspace(box.low[index], box.high[index], REAL_CHOICES).tolist()
        text = f"{self.view()}\nContinuous value {index}:"
        (pick,) = ask(self.pages, Menu(text, [f"{value:.4g}" for value in values]))
        return values[pick]

    def _prompt(self, chosen: list[int], said: list[str]) -> str:
        if self._game.question and chosen:
            return self._game.question(self._batch, self._seat, chosen)
        return f"So far: {', '.join(said)}" if said else ""

    def _legal_values(self, chosen: list[int]) -> list[int]:
        spec, component = self._batch.spec, len(chosen)
        bits = unpack_masks(self._batch.buffers.masks[0, self._seat], spec.mask_bits)
        allowed = split_mask(spec, bits)[component]
        if (earlier := spec.depends_on.get(component)) is not None:
            start = spec.mask_tables[component] + chosen[earlier] * len(allowed)
            allowed = bits[start : start + len(allowed)]
        return np.flatnonzero(allowed).tolist()

    def _name(self, chosen: list[int], value: int) -> str:
        return fit_name(self._batch.choice_name(0, self._seat, [*chosen, value]))


def _menu_of(names: Mapping[int, str]) -> list[tuple[str, list[int]]]:
    """Each label, with the values that it stands for."""
    words = {value: name.split() for value, name in names.items()}
    shared = len(_first_words(words.values()))
    groups: dict[tuple[str, ...], list[int]] = {}
    for value, name in words.items():
        groups.setdefault(tuple(name[: shared + 1]), []).append(value)
    if len(names) <= MAX_MENU_LENGTH or len(groups) == 1:
        return [(name, [value]) for value, name in names.items()]
    starts = ((_first_words(words[value] for value in each), each) for each in groups.values())
    return [(" ".join(start) + " ..." * (len(each) > 1), each) for start, each in starts]


def _first_words(names: Iterable[list[str]]) -> list[str]:
    """The words that all the names begin with."""
    places = takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))
    return [words[0] for words in places]


def ask(pages: Pages, menu: Menu) -> list[int]:
    """Shows a menu, and reads standard input until it has an answer. It raises `Quit`."""
    choices = (
        f"{at + 1:3}. {label}" for at, label in enumerate(menu.labels) if at not in menu.barred
    )
    screen = "\n".join(["", menu.text, *choices, *filter(None, [_how_many(menu)])])
    print(screen)
    shown = {**pages, HELP: lambda: f"{_help(pages)}\n{screen}"}
    while True:
        try:
            answer = input("> ").strip().lower()
        except EOFError:
            print()
            raise Quit from None
        if (picks := _picks(menu, answer)) is not None:
            return picks
        word = next(
            (word for word in [HELP, *pages, QUIT] if answer and word.startswith(answer)), None
        )
        if word == QUIT:
            raise Quit
        wanted = _how_many(menu) or f"Type a number from 1 to {len(menu.labels)}."
        print(
            shown[word]() if word else f"That is not a choice. {wanted} '{HELP}' shows them again."
        )


def _help(pages: Pages) -> str:
    words = ", ".join([*pages, HELP, QUIT])
    return f"Type a choice's number, or one of these words or its start: {words}."


def _how_many(menu: Menu) -> str:
    if menu.least == 0:
        return f"Type up to {menu.most} different numbers, or '{NOTHING}'."
    return f"Type {menu.most} different numbers." if menu.most > 1 else ""


def _picks(menu: Menu, answer: str) -> list[int] | None:
    open_choices = {str(at + 1): at for at in range(len(menu.labels)) if at not in menu.barred}
    words = [] if answer == NOTHING else re.split(r"[\s,]+", answer.rstrip("."))
    picks = [open_choices[word] for word in set(words) if word in open_choices]
    return picks if len(picks) == len(words) and menu.least <= len(picks) <= menu.most else None
