"""A run for a person to play, as `evaluation.play` presents it."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from _sparring_native import slay

from envs.errors import SparringError, unknown, whole_number
from envs.pictures import Picture
from envs.play import Menu
from envs.slay.content import HIGHEST_ASCENSION, IRONCLAD, LAST_ACT, card_name
from envs.slay.journal import Journal
from envs.slay.options import read_character, read_game_seed, read_profile
from envs.slay.picture.fight import HEROES
from envs.slay.positions import Position, read_position
from envs.slay.screens import (
    KEYS_NEEDED,
    action_text,
    ending_text,
    hero_text,
    map_text,
    screen_text,
)
from envs.slay.view import View
from envs.story import Beat, Side

OPTIONS = (
    "character",
    "ascension",
    "final_act",
    "two_option_neow",
    "game_seed",
    "rng_fix",
    "first_bosses",
    "position",
)
#: Actions that take several numbers, too many to list each.
MULTIPLE = ("pick_many", "match")


def read_start(path: Path) -> dict[str, Any]:
    """The file's contents and not its path, so that a replay of the game needs no other file."""
    return {"position": read_position(path).source}


class TextGame:
    """From Neow, or from a `position`. Then the seed draws all that the position hides."""

    chapter_name = "Floor"

    def __init__(self, seed: str | None = None, /, **options: Any) -> None:
        for option in options:
            if option not in OPTIONS:
                raise unknown("option", option, OPTIONS)
        seed = options.get("game_seed") if seed is None else seed
        seed_bits = secrets.randbits(64) if seed is None else read_game_seed(seed)
        self._start = _position_in(options)
        self.run = _resumed(self._start, seed_bits) if self._start else _begun(seed_bits, options)
        self.final_act, character = self.run.final_act, self.run.character
        self.pages: Mapping[str, Callable[[], str]] = {
            "deck": lambda: hero_text(self.run),
            "map": lambda: map_text(self.run),
        }
        self.side, self._journal = Side(character.title(), HEROES[character][0]), Journal()
        self.seed_text = slay.seed_text(seed_bits)
        hero = "" if character == IRONCLAD else f", the {character.title()}"
        self.title = f"Seed {self.seed_text}, Ascension {self.run.ascension}{hero}"
        self.preface = self._start.caveats() if self._start else ""

    def overview(self) -> str:
        menu = self.menu()
        options = (f"  {at}. {label}" for at, label in enumerate(menu.labels if menu else (), 1))
        start = (
            [self.preface, screen_text(self.run)] if self._start else [map_text(self.run), "Neow:"]
        )
        return "\n".join(filter(None, [self.title, *start, *options]))

    def position(self) -> Position:
        return Position.of(self.run)

    def menu(self) -> Menu | None:
        while self.run.screen == "combat" and self.run.fight_outcome:
            self.run.finish_fight()
        return None if self.run.outcome else self._menu()

    def choose(self, picks: list[int]) -> None:
        view, move = self._view(), self._move(picks)
        self.run.apply(move)
        self._journal.note(view, move)
        self._journal.see(self._view())  # The end of a fight has no menu, and so no beat.

    def beat(self) -> Beat:
        return self._journal.beat(self._view())

    def ending(self) -> str:
        return ending_text(self.run) + f" {KEYS_NEEDED}" * slay.story.lacked_keys(self.run)

    def picture(self, picks: list[int] | None = None) -> Picture:
        ending = self.ending() if self.run.outcome else ""
        move = None if picks is None else self._move(picks)
        return self._view().picture(ending, move, self._journal.route)

    def outcome(self) -> Literal[-1, 0, 1]:
        if not self.run.outcome:
            return 0
        return 1 if self.run.outcome == "win" and self.run.act >= self.final_act else -1

    def _view(self) -> View:
        return View(self.run.copy())

    def _move(self, picks: list[int]) -> str:
        verb = self._multiple()
        return " ".join([verb, *map(str, sorted(picks))]) if verb else self._actions()[picks[0]]

    def _multiple(self) -> str | None:
        return next((verb for verb in MULTIPLE if self.run.legal()[0].startswith(verb)), None)

    def _actions(self) -> list[str]:
        actions = self.run.legal()
        select = self.run.fight_state().get("select", {}) if self.run.screen == "combat" else {}
        # Listed in the engine's order, the cards of the draw pile would give its order away.
        if select.get("from") == "draw":
            actions.sort(key=lambda action: action_text(self.run, action))
        return actions

    def _menu(self) -> Menu:
        run, text = self.run, screen_text(self.run)
        if self._multiple() == "match":
            cards = [*enumerate(run.offer()["cards"])]
            labels = [
                card_name(card) if card and at in run.seen_cards() else "face down"
                for at, card in cards
            ]
            taken = frozenset(at for at, card in cards if not card)
            return Menu(text, labels, least=2, most=2, barred=taken)
        if self._multiple():
            fight = run.fight_state()
            select = fight["select"]
            labels = [*map(card_name, select.get("offer", fight["hand"]))]
            return Menu(
                text, labels, least=select.get("min", 0), most=min(select["max"], len(labels))
            )
        return Menu(text, [action_text(run, action) for action in self._actions()])


def _position_in(options: Mapping[str, Any]) -> Position | None:
    if "position" not in options:
        return None
    # The options may be a replay's, which must not have a file read.
    if not isinstance(options["position"], Mapping):
        raise SparringError("position is no table of keys. For a file, use --position FILE.")
    others = {key: options[key] for key in options if key not in ("position", "game_seed")}
    if other := next((key for key in others if key != "final_act"), None):
        raise SparringError(
            f"{other} does not go with a position, which has its own. Leave it out."
        )
    return read_position(options["position"], **others)


def _resumed(position: Position, seed: int) -> slay.Run:
    if position.kind == "deck" and position.encounter:
        return position.facing(position.encounter, seed)
    return position.world(seed)


def _begun(seed: int, options: Mapping[str, Any]) -> slay.Run:
    two_options = options.get("two_option_neow", False)
    if not isinstance(two_options, bool):
        raise SparringError(f"two_option_neow is {two_options!r}. Use true or false.")
    return slay.Run(
        seed,
        whole_number("ascension", options.get("ascension", 0), 0, HIGHEST_ASCENSION),
        whole_number("final_act", options.get("final_act", 3), 1, LAST_ACT),
        character=read_character(options.get("character", IRONCLAD)),
        two_option_neow=two_options,
        **read_profile(options.get("rng_fix", False), options.get("first_bosses", ())),
    )
