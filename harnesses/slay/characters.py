"""The characters that the bot plays."""

from __future__ import annotations

import re

from harnesses.errors import SparringError

IRONCLAD = "ironclad"
#: Each one's name in the mod's messages and commands, and in the game's saves.
CLASSES = {IRONCLAD: "IRONCLAD", "silent": "THE_SILENT", "defect": "DEFECT", "watcher": "WATCHER"}


def read_character(text: str, name: str) -> str:
    """One of `CLASSES`. Case and "The" do not matter."""
    character = re.sub("^the", "", re.sub(r"[\s_-]", "", text.lower()))
    if character not in CLASSES:
        *others, last = CLASSES
        raise SparringError(f"{name} is {text!r:.100}. Use {', '.join(others)} or {last}.")
    return character


def character_of(game_class: object) -> str | None:
    """None for a modded one."""
    return next((name for name, known in CLASSES.items() if known == game_class), None)
