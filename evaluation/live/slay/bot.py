"""From what the game says, or fails to say, to what is sent back. No input or output is here."""

from __future__ import annotations

import ctypes
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from envs.errors import one_line
from evaluation.live.slay.commands import is_allowed, items, part, safest_first
from evaluation.live.slay.guard import Guard
from evaluation.live.slay.mirror import Mirror, Need, Unreadable
from evaluation.live.slay.players import Player, Role
from evaluation.live.slay.settings import Settings

CHARACTER = "IRONCLAD"
#: Requests for a state in a row that bring no usable one, before the bot falls silent.
MAX_NUDGES = 5
#: `Answer.by`, where it is no role's name.
PROTOCOL, RECOVERY, FALLBACK, IDLE = "protocol", "recovery", "fallback", "idle"
#: `Answer.fault`.
UNKNOWN, ILLEGAL, LOOP, ERROR = "unknown", "illegal", "loop", "error"


@dataclass
class Answer:
    command: str | None
    by: str
    why: str = ""
    fault: str = ""
    #: What the engine lacks, and met here for the first time.
    notes: list[str] = field(default_factory=list)


class Bot:
    def __init__(
        self,
        settings: Settings,
        library: ctypes.CDLL,
        players: Mapping[Role, Player],
        has_saved_run: Callable[[], bool] = lambda: False,
    ) -> None:
        self._settings, self._library, self._has_saved_run = settings, library, has_saved_run
        self._players = {role.need: (role.name, player) for role, player in players.items()}
        self._mirror, self._guard = Mirror(library), Guard()
        self._runs_ended = self._nudges = 0
        self._in_run = self._starting = False

    def on_line(self, line: str) -> tuple[Any, Answer]:
        """The message, or None if the line holds none, and its answer."""
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict) or not {"error", "available_commands"} & set(message):
            return None, self.on_broken_line()
        try:
            return message, self._on_message(message, line)
        # Whatever a message holds, a bot that dies is not restarted.
        except Exception as error:
            return message, self._nudge("state", one_line(error), ERROR)

    def on_broken_line(self) -> Answer:
        return self._nudge("state", "the line is no message of the mod's", ERROR)

    def on_silence(self) -> Answer:
        self._guard.forbid_last()
        self._starting = False
        return self._nudge("state", "no reply came")

    def take_back(self, answer: Answer) -> None:
        """That answer was never sent, since a newer message had come."""
        if (answer.command or "").startswith("start"):
            self._starting = False

    def _nudge(self, command: str, why: str, fault: str = "") -> Answer:
        self._nudges += 1
        if self._nudges > MAX_NUDGES:
            return Answer(None, IDLE, f"{why}; waiting for the game to speak", fault)
        return Answer(command, RECOVERY, why, fault)

    def _on_message(self, message: dict[str, Any], line: str) -> Answer:
        if "error" in message:
            self._guard.forbid_last()
            return self._nudge("state", f"the game replied {message['error']!r:.300}", ERROR)
        if message.get("ready_for_command") is False:
            if "wait" in items(message, "available_commands"):
                return self._nudge("wait 1", "the game is not ready")
            return Answer(None, RECOVERY, "the game is not ready")
        state = part(message, "game_state")
        if message.get("in_game") and not state:
            return self.on_broken_line()
        answer = self._in_game(message, state, line) if state else self._at_menu(message)
        self._nudges = 0
        return answer

    def _finished(self) -> bool:
        return 0 < self._settings.stop_after_run <= self._runs_ended

    def _at_menu(self, message: dict[str, Any]) -> Answer:
        """Starting a run would overwrite a saved one."""
        if self._finished():
            return Answer(None, IDLE, "the last run is over")
        if self._in_run or self._has_saved_run():
            return Answer(None, IDLE, "a run is saved: press Continue, or start a run yourself")
        if self._starting or not is_allowed("start", message):
            return Answer(None, IDLE, "waiting for a run to start")
        self._starting = True
        self._mirror, self._guard = Mirror(self._library), Guard()
        words = ["start", CHARACTER, str(self._settings.ascension), self._settings.seed or ""]
        return Answer(" ".join(words).strip(), PROTOCOL)

    def _in_game(self, message: dict[str, Any], state: dict[str, Any], line: str) -> Answer:
        screen, was_in_run = state.get("screen_type"), self._in_run
        self._in_run, self._starting = screen != "GAME_OVER", False
        if state.get("class") != CHARACTER:
            return Answer(None, IDLE, f"the bot plays the Ironclad, not {state.get('class')!r:.80}")
        # An unlock screen may follow the score, and is no second ending.
        self._runs_ended += not self._in_run and (was_in_run or not self._runs_ended)
        if self._finished():
            return Answer(None, IDLE, "the last run is over")
        if screen == "NONE" and state.get("is_screen_up") and not safest_first(message):
            return Answer(None, IDLE, "a screen of the player's is open")
        self._guard.see(state)
        answer = self._guarded(self._decide(line), message)
        answer.notes = self._mirror.notes()
        if answer.command:
            self._guard.record(answer.command)
        return answer

    def _decide(self, line: str) -> Answer:
        if self._guard.overrun():
            return Answer(None, FALLBACK, "the turn does not end", LOOP)
        by = PROTOCOL
        try:
            need = self._mirror.read(line)
            if need != Need.COMMAND:
                by, player = self._players[need]
                self._mirror.act(player.choose(self._mirror))
        except Unreadable as error:
            return Answer(None, FALLBACK, str(error), UNKNOWN)
        except Exception as error:
            return Answer(None, FALLBACK, one_line(error), ERROR)
        return Answer(self._mirror.command(), by)

    def _guarded(self, answer: Answer, message: dict[str, Any]) -> Answer:
        wanted = answer.command
        if wanted and not is_allowed(wanted, message):
            answer = Answer(None, FALLBACK, f"the game does not allow '{wanted}'", ILLEGAL)
        elif wanted and not self._guard.allows(wanted):
            answer = Answer(None, FALLBACK, f"'{wanted}' has got nowhere here", LOOP)
        if answer.command:
            return answer
        for command in (*safest_first(message), "wait 30"):
            if self._guard.allows(command) and is_allowed(command, message):
                answer.command = command
                return answer
        answer.why += "; nothing is left to try, so please make a move by hand"
        return answer
