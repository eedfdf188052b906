"""A person plays a `TextGame`, by numbered choices."""

from __future__ import annotations

import re

from envs.play import Menu, TextGame

QUIT, HELP, NOTHING = "quit", "help", "none"


def play(game: TextGame) -> None:
    """Plays from standard input, until the game ends, the person quits or the input does."""
    print(f"{game.title}\n{_help(game)}")
    while menu := game.menu():
        picks = _ask(game, menu)
        if picks is None:
            print(f"Stopped. {game.title}")
            return
        game.choose(picks)
    print(f"\n{game.ending()} {game.title}")


def _help(game: TextGame) -> str:
    words = ", ".join([*game.pages, HELP, QUIT])
    return f"Type a choice's number, or one of these words or its first letter: {words}."


def _ask(game: TextGame, menu: Menu) -> list[int] | None:
    choices = (
        f"{at + 1:3}. {label}" for at, label in enumerate(menu.labels) if at not in menu.barred
    )
    screen = "\n".join(["", menu.text, *choices, *filter(None, [_how_many(menu)])])
    print(screen)
    pages = {**game.pages, HELP: lambda: f"{_help(game)}\n{screen}"}
    while True:
        try:
            answer = input("> ").strip().lower()
        except EOFError:
            print()
            return None
        if (picks := _picks(menu, answer)) is not None:
            return picks
        word = next((word for word in [*pages, QUIT] if answer and word.startswith(answer)), None)
        if word == QUIT:
            return None
        wanted = _how_many(menu) or f"Type a number from 1 to {len(menu.labels)}."
        print(
            pages[word]() if word else f"That is not a choice. {wanted} '{HELP}' shows them again."
        )


def _how_many(menu: Menu) -> str:
    if menu.least == 0:
        return f"Type up to {menu.most} different numbers, or '{NOTHING}'."
    return f"Type {menu.most} different numbers." if menu.most > 1 else ""


def _picks(menu: Menu, answer: str) -> list[int] | None:
    open_choices = {str(at + 1): at for at in range(len(menu.labels)) if at not in menu.barred}
    words = [] if answer == NOTHING else re.split(r"[\s,]+", answer.rstrip("."))
    picks = [open_choices[word] for word in set(words) if word in open_choices]
    return picks if len(picks) == len(words) and menu.least <= len(picks) <= menu.most else None
