"""Positions from CommunicationMod's messages."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from _sparring_native import slay_position

from envs.errors import SparringError, printable, whole_number
from envs.slay.content import LAST_ACT
from envs.slay.positions.position import Position
from envs.slay.positions.written import USUAL_FINAL_ACT, refusal

MAX_MESSAGE_BYTES = 4 << 20
#: A line of the engine's on what it lacks.
NOTE = re.compile(r"unknown (.+?) '(.*)': (.*)")
#: Screens that end a run, of which the engine has none.
ENDINGS = ("GAME_OVER", "COMPLETE")


class Follower:
    """Follows a run that a person plays, and sends nothing.

    It works out each move from the message after it, and so knows what the mod leaves out, such
    as the Watcher's stance. Without a `final_act`, a hero with a key is bound for the Heart.
    """

    def __init__(self, final_act: int | None = None) -> None:
        self._final_act = final_act and whole_number("final_act", final_act, 1, LAST_ACT)
        self._native = slay_position.Follower(self._final_act or USUAL_FINAL_ACT)

    def read(self, message: str | bytes | Mapping[str, Any]) -> Position | None:
        """The position in the next message, or None if there is nothing to decide."""
        record = _record(message)
        state = record.get("game_state")
        if not isinstance(state, Mapping) or state.get("screen_type") in ENDINGS:
            return None
        try:
            found: Any = self._native.read(json.dumps(record))
        except SparringError as error:
            raise refusal(error, "Cannot read this state of the game") from None
        except (TypeError, ValueError, RecursionError):
            raise SparringError(
                "The message is not plain JSON. Pass it as the mod sent it."
            ) from None
        if found is None:
            return None
        run, actions, lacking = found
        return Position.of(
            run,
            actions=actions,
            labels=_labels(state),
            defaults=[] if self._final_act else [f"final_act: {run.final_act}"],
            left_out=sentences(lacking),
            source={**record, "final_act": self._final_act},
        )


def sentences(lacking: str) -> list[str]:
    notes = (NOTE.fullmatch(line) for line in lacking.split("\n"))
    return [
        printable(f"The {note[1]} '{note[2]}' is not in the base game, and is {note[3]}.")
        for note in notes
        if note
    ]


def _record(message: object) -> Mapping[str, Any]:
    if isinstance(message, str | bytes) and len(message) <= MAX_MESSAGE_BYTES:
        try:
            message = json.loads(message)
        except (ValueError, RecursionError):
            raise SparringError("The message is not JSON. Pass a line of the mod's.") from None
    if not isinstance(message, Mapping):
        raise SparringError(
            "The message is no JSON object of up to 4 MB. Pass a line of the mod's."
        )
    return message


def _labels(state: Mapping[str, Any]) -> dict[str, str]:
    """The game shows a reward's cards only once it is opened."""
    choices, screen = state.get("choice_list"), state.get("screen_type")
    if screen == "COMBAT_REWARD" and isinstance(choices, list) and "card" in choices:
        return {"leave": "Leave these, and look at the cards"}
    return {"leave": "Skip"} if screen in ("CARD_REWARD", "BOSS_REWARD") else {}
