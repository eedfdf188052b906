"""One harness and the game in it, from reset to end. Nothing here blocks."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from envs.adapters.batch import narrow_seed
from envs.harness.codec import Codec, Position, as_components
from envs.seeds import next_seed
from harnesses import Declaration, HarnessError, Refused, View
from harnesses.client import finish
from harnesses.conversation import Conversation
from harnesses.errors import Violation
from harnesses.launch import Launch
from harnesses.reading import text


@dataclass
class Table:
    """What the slots of a batch share."""

    launch: Launch
    game: Declaration
    skip_forced: bool
    max_decisions: int
    max_crashes: int
    crashes: int = 0
    #: Until the game has shown one position, a fault is no accident that a restart would mend.
    has_worked: bool = False


class Slot:
    def __init__(self, table: Table, codec: Codec, seed: int) -> None:
        self.table, self.codec = table, codec
        #: None until the first game, and after a crash.
        self.talk: Conversation | None = None
        self.seed, self._next_seed, self._crashes_in_a_row = seed, seed, 0
        #: How long the harness took over its last move.
        self.answer_seconds = 0.0
        self._start_game()

    def _start_game(self) -> None:
        seats = self.table.game.seats
        self.position: Position | None = None
        #: The positions that the batch has yet to write, by seat.
        self.unshown: dict[int, Position] = {}
        #: What has been paid and played since the batch last asked.
        self.rewards, self.moves = [0.0] * seats, 0
        self.decisions = [0] * seats
        self.terminated = self.truncated = False
        self.failure = ""
        #: The seats whose moves will come from one of the game's agents, and its name.
        self.expected: dict[int, str] = {}
        self._suggestions: dict[str, Any] = {}
        self._asked_agent, self.has_decided = "", False
        #: A reset that waits for the harness to be free.
        self._deal: tuple[int, Mapping[str, Any]] | None = None
        self._had_options = False

    @property
    def waiting(self) -> bool:
        return self.talk is not None and self.talk.pending is not None

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated

    def begin(self, seed: int | None, options: Mapping[str, Any]) -> None:
        self._start_game()
        self.seed = self._next_seed if seed is None else seed
        self._next_seed = next_seed(self.seed)
        self._deal, self._had_options = (self.seed, options), bool(options)
        if self.talk is None:
            self.talk = Conversation(self.table.launch)
        elif not self.waiting:
            self._send_deal(self.talk)

    def play(self, components: list[int]) -> None:
        self.has_decided = True
        self._send_move(components)

    def advance(self, has_output: bool) -> None:
        """Takes the harness's answer if it has come, and asks whatever follows from it."""
        talk = self.talk
        assert talk is not None
        kind = talk.pending
        try:
            if talk.advance(has_output):
                self._answered(talk, kind)
        except Violation as violation:
            talk.pending = kind
            self._crash(talk.fail(violation))
        except Refused as refusal:
            if kind == "reset" and self._had_options:
                raise
            self._crash(talk.fail(Violation(refusal.cause)))
        except HarnessError as error:
            self._crash(error)

    def think_ahead(self) -> None:
        """Asks the agent that is expected in the seat to act, so that nobody waits for it later."""
        position = self.position
        if (
            position
            and (agent := self.expected.get(position.view.seat))
            and not position.legal.only()
        ):
            self.ask(agent)

    def ask(self, agent: str) -> None:
        if self.talk and not (self.waiting or self.ended or agent in self._suggestions):
            self._asked_agent = agent
            self.talk.ask_suggest(agent)

    def suggestion(self, agent: str) -> list[int] | None:
        """None if the harness crashed before it answered."""
        if self.position is None or agent not in self._suggestions:
            return None
        return self.codec.from_game(self.position, self._suggestions[agent])

    def text(self) -> str:
        if self.talk is None or self.position is None or self.waiting:
            return self.failure or "The game has yet to answer."
        try:
            self.talk.ask_view()
            finish(self.talk)
        except Refused as refusal:
            return str(refusal)
        except HarnessError as error:
            self._crash(error)
            return self.failure
        view = self.talk.view or self.position.view
        return view.text or text(json.dumps(view.raw, ensure_ascii=False), "view")

    def _answered(self, talk: Conversation, kind: str | None) -> None:
        if kind == "hello" and talk.game != self.table.game:
            raise Violation("declared another game than at its first start. Keep it the same.")
        if kind in ("act", "suggest"):
            self.answer_seconds = talk.waited
        if self._deal:
            self._send_deal(talk)
        elif kind == "suggest":
            self._suggestions[self._asked_agent] = talk.suggestion
        elif talk.view is not None:
            self._arrive(talk.view)

    def _send_deal(self, talk: Conversation) -> None:
        assert self._deal is not None
        (seed, options), self._deal = self._deal, None
        talk.ask_reset(narrow_seed(seed), seed, options)

    def _send_move(self, components: list[int]) -> None:
        assert self.talk is not None and self.position is not None
        self.decisions[self.position.view.seat] += 1
        self.moves += self.has_decided
        self.talk.ask_act(self.codec.to_game(self.position, components))

    def _arrive(self, view: View) -> None:
        self.position = position = self.codec.read(view)
        if position.fields:
            self.unshown[view.seat] = position
        self._suggestions, self.table.has_worked = {}, True
        self.rewards = [owed + paid for owed, paid in zip(self.rewards, view.rewards, strict=True)]
        self.terminated = view.over
        self.truncated = not view.over and max(self.decisions) >= self.table.max_decisions
        if self.ended:
            self._crashes_in_a_row = 0
        elif self.table.skip_forced and (only := position.legal.only()):
            self._send_move(as_components(only[0]))
        else:
            self.think_ahead()

    def _crash(self, error: HarnessError) -> None:
        self.talk, self._deal, table = None, None, self.table
        table.crashes += 1
        self._crashes_in_a_row += 1
        self.truncated, self.failure = not self.terminated, str(error)
        if not table.has_worked:
            raise HarnessError(str(error)) from None
        if self._crashes_in_a_row >= table.max_crashes:
            count, self._crashes_in_a_row = self._crashes_in_a_row, 0
            raise HarnessError(
                f"The game crashed {count} time{'s' * (count > 1)} in a row, which is max_crashes. "
                f"The last time, with seed {narrow_seed(self.seed)}: {error}"
            ) from None
