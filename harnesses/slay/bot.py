"""Chooses the command that answers each message, or silence. It does no input or output."""

from __future__ import annotations

import ctypes
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Callable

from harnesses.errors import SparringError, one_line
from harnesses.slay.characters import CLASSES, IRONCLAD, character_of
from harnesses.slay.commands import LoopGuard, is_allowed, items, part, safest_first
from harnesses.slay.mirror import Mirror, Need, Unreadable

#: Gives one of the mirror's legal actions. Between fights it is shown a screen that has only one
#: if it has a true attribute `sees_forced_moves`.
Chooser = Callable[[Mirror], int]
#: Gives a character's choosers, or raises a SparringError that says why it has none.
ChoosersFor = Callable[[str], "Mapping[Need, Chooser]"]

#: Requests for a state in a row that bring no usable one, before the bot falls silent.
MAX_RETRIES = 5
#: `Answer.by`, where it is no agent.
PROTOCOL, RECOVERY, FALLBACK, IDLE = "protocol", "recovery", "fallback", "idle"
#: `Answer.fault`.
UNKNOWN, ILLEGAL, LOOP, ERROR = "unknown", "illegal", "loop", "error"


@dataclass
class Answer:
    command: str | None
    by: str
    why: str = ""
    fault: str = ""
    #: Content that the engine lacks, each named the first time that it is seen.
    notes: list[str] = field(default_factory=list)

    def record(self, seconds: float, **received: Any) -> dict[str, Any]:
        """For the log. `received` is `message`, `broken` or `silence`, and perhaps `unsent`."""
        said = {key: value for key, value in vars(self).items() if value or key == "command"}
        return {**said, "seconds": round(seconds, 4), **received}


class Bot:
    """Follows the protocol, and at each choice asks the choosers of the run's character.

    It starts runs with `character`, `seed` and `ascension`, and idles after `runs` of them, unless
    that is 0. With a `final_act` of 4 it goes for the keys and the Heart.
    """

    def __init__(
        self,
        library: ctypes.CDLL,
        choosers_for: ChoosersFor,
        character: str = IRONCLAD,
        seed: str | None = None,
        ascension: int = 0,
        runs: int = 1,
        has_saved_run: Callable[[], bool] = lambda: False,
        final_act: int = 3,
    ) -> None:
        self._library, self._choosers_for = library, choosers_for
        self._start = f"start {CLASSES[character]} {ascension} {seed or ''}".strip()
        self._runs, self._has_saved_run = runs, has_saved_run
        self._final_act = final_act
        self._mirror, self._guard = Mirror(library, final_act), LoopGuard()
        self._runs_ended = self._retries = 0
        self._in_run = self._starting = False
        self._episodes: dict[Need, Any] = {}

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
        # The mod never restarts a bot, so no message may kill it.
        except Exception as error:
            return message, self._retry("state", one_line(error), ERROR)

    def on_broken_line(self) -> Answer:
        return self._retry("state", "the line is no message of the mod's", ERROR)

    def on_silence(self) -> Answer:
        self._guard.forbid_last()
        self._starting = False
        return self._retry("state", "no reply came")

    def take_back(self, answer: Answer) -> None:
        """That answer was never sent, since a newer message had come."""
        if (answer.command or "").startswith("start"):
            self._starting = False

    def _retry(self, command: str, why: str, fault: str = "") -> Answer:
        self._retries += 1
        if self._retries > MAX_RETRIES:
            return Answer(None, IDLE, f"{why}; waiting for the game to speak", fault)
        return Answer(command, RECOVERY, why, fault)

    def _on_message(self, message: dict[str, Any], line: str) -> Answer:
        if "error" in message:
            self._guard.forbid_last()
            return self._retry("state", f"the game replied {message['error']!r:.300}", ERROR)
        if message.get("ready_for_command") is False:
            if "wait" in items(message, "available_commands"):
                return self._retry("wait 1", "the game is not ready")
            return Answer(None, RECOVERY, "the game is not ready")
        state = part(message, "game_state")
        if message.get("in_game") and not state:
            return self.on_broken_line()
        answer = self._in_game(message, state, line) if state else self._at_menu(message)
        self._retries = 0
        return answer

    def _finished(self) -> bool:
        return 0 < self._runs <= self._runs_ended

    def _at_menu(self, message: dict[str, Any]) -> Answer:
        """Starting a run would overwrite a saved one."""
        if self._finished():
            return Answer(None, IDLE, "the last run is over")
        if self._in_run or self._has_saved_run():
            return Answer(None, IDLE, "a run is saved: press Continue, or start a run yourself")
        if self._starting or not is_allowed("start", message):
            return Answer(None, IDLE, "waiting for a run to start")
        self._starting = True
        self._mirror, self._guard = Mirror(self._library, self._final_act), LoopGuard()
        return Answer(self._start, PROTOCOL)

    def _in_game(self, message: dict[str, Any], state: dict[str, Any], line: str) -> Answer:
        screen, was_in_run = state.get("screen_type"), self._in_run
        self._in_run, self._starting = screen != "GAME_OVER", False
        character = character_of(state.get("class"))
        if character is None:
            return Answer(
                None, IDLE, f"the bot does not know the character {state.get('class')!r:.80}"
            )
        try:
            choosers = self._choosers_for(character)
        except SparringError as error:
            return Answer(None, IDLE, str(error))
        # An unlock screen may follow the score, and is no second ending.
        self._runs_ended += not self._in_run and (was_in_run or not self._runs_ended)
        if self._finished():
            return Answer(None, IDLE, "the last run is over")
        if screen == "NONE" and state.get("is_screen_up") and not safest_first(message):
            return Answer(None, IDLE, "a screen of the player's is open")
        self._guard.see(state)
        self._follow_episodes(state, was_in_run)
        answer = self._guarded(self._decide(line, choosers), message)
        answer.notes = self._mirror.notes()
        if answer.command:
            self._guard.record(answer.command)
        return answer

    def _follow_episodes(self, state: dict[str, Any], was_in_run: bool) -> None:
        """Clears a chooser's memory where the env that it learnt in would start an episode."""
        run = state.get("seed"), state.get("class")
        fight = run, state.get("floor"), state.get("room_phase")
        for need, episode in ((Need.MACRO, run), (Need.COMBAT, fight)):
            if not was_in_run or self._episodes.get(need) != episode:
                self._episodes[need] = episode
                self._mirror.memories.pop(need, None)

    def _decide(self, line: str, choosers: Mapping[Need, Chooser]) -> Answer:
        if self._guard.overrun():
            return Answer(None, FALLBACK, "the turn does not end", LOOP)
        try:
            need = self._mirror.read(line)
            if need == Need.MACRO and len(self._mirror.legal_actions()) == 1:
                if getattr(choosers[need], "sees_forced_moves", False):
                    choosers[need](self._mirror)
                need = Need.PROTOCOL
                self._mirror.act(0)
            elif need != Need.PROTOCOL:
                self._mirror.act(choosers[need](self._mirror))
        except Unreadable as error:
            return Answer(None, FALLBACK, str(error), UNKNOWN)
        except Exception as error:
            return Answer(None, FALLBACK, one_line(error), ERROR)
        return Answer(self._mirror.command(), need.name.lower())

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
