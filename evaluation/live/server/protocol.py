"""The checks that CommunicationMod makes on a command, from the state that it last sent."""

from __future__ import annotations

import re
from typing import Any

CONFIRM, CANCEL = {"proceed", "confirm"}, {"return", "skip", "cancel", "leave"}
HIGHEST_ASCENSION, TENTH_CARD = 20, 10
CLASSES = ("ironclad", "the_silent", "silent", "defect", "watcher")


class Refused(Exception):
    """Its text is the mod's `error`."""


def _word(words: list[str], at: int) -> str:
    if at >= len(words):
        raise Refused(f"Argument missing in command {' '.join(words)}.")
    return words[at]


def _number(words: list[str], at: int, count: int) -> int:
    if not re.fullmatch("-?[0-9]+", _word(words, at)):
        raise Refused(f"Invalid argument {words[at]} in command {' '.join(words)}.")
    if not 0 <= int(words[at]) < count:
        raise Refused(f"Index {words[at]} out of bounds in command {' '.join(words)}.")
    return int(words[at])


def _check_play(words: list[str], fight: dict[str, Any]) -> None:
    place = (_number(words, 1, TENTH_CARD + 1) or TENTH_CARD) - 1
    if place >= len(fight["hand"]):
        raise Refused(f"Index {place + 1} out of bounds in command {' '.join(words)}.")
    card, monsters = fight["hand"][place], fight["monsters"]
    target = monsters[_number(words, 2, len(monsters))] if len(words) > 2 else None
    if not card["is_playable"] or (target and target["is_gone"]):
        raise Refused("Selected card cannot be played with the selected target.")
    if card["has_target"] and not target:
        raise Refused("Selected card requires an enemy target.")


def _check_potion(words: list[str], state: dict[str, Any], aimed: set[str]) -> None:
    if _word(words, 1) not in ("use", "discard"):
        raise Refused(f"Invalid argument {words[1]} in command {' '.join(words)}.")
    potion = state["potions"][_number(words, 2, len(state["potions"]))]
    if potion["id"] == "Potion Slot":
        raise Refused("No potion in the selected slot.")
    if not potion[f"can_{words[1]}"]:
        raise Refused(f"Selected potion cannot be {'used' if words[1] == 'use' else 'discarded'}.")
    if words[1] == "use" and potion["id"] in aimed:
        _number(words, 3, len(state["combat_state"]["monsters"]))


#: The potions that the game aims. Others are thrown too, and take no target.
AIMED_POTIONS = {"Fire Potion", "Weak Potion", "FearPotion"}


def checked(line: str, message: dict[str, Any]) -> list[str]:
    """The command's words, its buttons spelt `confirm` and `cancel`. Raises Refused."""
    words, offered = line.lower().split() or [""], set(message["available_commands"])
    spellings = next((each for each in (CONFIRM, CANCEL) if words[0] in each), {words[0]})
    if not spellings & offered:
        raise Refused(f"Invalid command: {words[0]}. Possible commands: {sorted(offered)}")
    state = message.get("game_state", {})
    if words[0] == "play":
        _check_play(words, state["combat_state"])
    elif words[0] == "potion":
        _check_potion(words, state, AIMED_POTIONS)
    elif words[0] == "choose":
        name = " ".join(words[1:])
        if name in state["choice_list"]:
            return ["choose", str(state["choice_list"].index(name))]
        _number(words, 1, len(state["choice_list"]))
    elif words[0] == "wait":
        _number(words, 1, 2**31)
    elif words[0] == "start":
        if _word(words, 1) not in CLASSES or not re.fullmatch("[a-z0-9]*", "".join(words[3:4])):
            raise Refused(f"Invalid argument in command {line}.")
        _number([*words, "0"], 2, HIGHEST_ASCENSION + 1)
    if spellings in (CONFIRM, CANCEL):
        return ["confirm" if spellings is CONFIRM else "cancel"]
    return words
