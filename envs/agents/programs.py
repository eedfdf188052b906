"""Someone's own bot, which runs in other processes. If one crashes or hangs, it forfeits a game."""

from __future__ import annotations

import sys
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from envs.agents.bots import Bot
from envs.agents.protocol import Decisions, choose_actions
from envs.agents.streams import Forfeit, Purpose, Streams
from envs.batch import Batch
from envs.errors import SparringError, printable
from envs.masks import sample_actions
from envs.translation import Translation
from harnesses.programs import Patience

#: Cap on the games that a bot's file or folder plays at once, since each needs a process.
MAX_PROGRAM_SLOTS = 16
MAX_TIMEOUT_SECONDS = 86_400
#: Fewer say little about how often a program forfeits.
FEW_FORFEITS = 8
#: By name, since a run loads its opponent anew for validation and for the test games.
_PATIENCE: defaultdict[str, Patience] = defaultdict(partial(Patience, runs_out=True))


class Program(Bot):
    """`timeout` is in seconds, or None for the usual limit of its kind."""

    def __init__(self, name: str, timeout: float | None = None) -> None:
        is_number = isinstance(timeout, int | float) and not isinstance(timeout, bool)
        if timeout is not None and not (is_number and 0 < timeout <= MAX_TIMEOUT_SECONDS):
            raise SparringError(
                f"The timeout of {name} is {timeout!r}. Give seconds, up to a day's: +timeout=30."
            )
        self.name, self.timeout = name, timeout
        self._episodes = self._forfeits = 0

    @abstractmethod
    def play(self, decisions: Decisions, actions: np.ndarray) -> None:
        """Replaces each row's action, or else calls `forfeit` for it."""

    def choose(self, decisions: Decisions) -> np.ndarray:
        """A seat that has forfeited plays its first legal action, until its game is ended."""
        spec, forfeits = decisions.batch.spec, decisions.rng.streams.forfeits
        firsts = np.zeros((len(decisions.slots), spec.action_width))
        actions = sample_actions(spec, decisions.masks, firsts)
        self._episodes += int(np.count_nonzero(decisions.starts))
        if not forfeits:
            self.play(decisions, actions)
        elif (rows := ~np.isin(decisions.slots, [slot for slot, _ in forfeits])).any():
            self.play(decisions.select(rows), own := actions[rows])
            actions[rows] = own
        return actions

    def patience(self, streams: Streams) -> Patience:
        """It never runs out on a limit that the user has set."""
        return _PATIENCE[self.name] if streams.is_impatient and not self.timeout else Patience()

    def forfeit(self, streams: Streams, slot: int, seat: int, reason: str) -> None:
        """A warning names the first, and then each doubling of the count."""
        streams.forfeits[slot, seat] = Forfeit(self.name, reason)
        self._forfeits += 1
        if self._forfeits.bit_count() == 1:
            count = "a game" if self._forfeits == 1 else f"{self._forfeits:,} games. The last"
            warning = f"warning: {self.name} has forfeited {count}: {reason}"
            print(printable(". ".join([warning, *self._advice(streams, reason)])), file=sys.stderr)

    def _advice(self, streams: Streams, reason: str) -> Iterator[str]:
        if self._forfeits >= FEW_FORFEITS and 2 * self._forfeits > self._episodes:
            yield "That is most of its games, so they show little. Fix it, or name another agent"
        if self.patience(streams).has_run_out:
            yield "So that training goes on, it gets only a few times its slowest answer"
        if "timed out" in reason and not self.timeout:
            yield "+timeout=SECONDS after its name sets a limit of your own"


class Process(Protocol):
    @property
    def ended(self) -> bool: ...

    def close(self) -> None: ...


P = TypeVar("P", bound=Process)


class Lineup(Generic[P]):
    """A program's processes in one batch: one for each seat that it plays, kept between games."""

    def __init__(self, streams: Streams, start: Callable[[], P]) -> None:
        self._games, self._start = streams.games, start
        #: By slot, seat and the slot's count of games.
        self._seated: dict[tuple[int, int, int], P] = {}
        self._idle: list[P] = []

    def seat(self, slot: int, seat: int) -> tuple[P, bool]:
        """The seat's process, and whether it is new to this game."""
        if (place := (slot, seat, int(self._games[slot]))) in self._seated:
            return self._seated[place], False
        for over in [each for each in self._seated if each[2] != self._games[each[0]]]:
            self._idle.append(self._seated.pop(over))
        while self._idle and self._idle[-1].ended:
            self._idle.pop().close()
        self._seated[place] = self._idle.pop() if self._idle else self._start()
        return self._seated[place], True

    def close(self) -> None:
        for process in (*self._idle, *self._seated.values()):
            process.close()


class GameProgram(Program, Generic[P]):
    """A bot for a real game, which reads that game's own messages and makes its own kind of move.

    Loading it runs none of its code.
    """

    #: It may have a move where the mask shows none.
    sees_forced_moves = True

    def __init__(self, path: Path, env_id: str, timeout: float | None = None) -> None:
        super().__init__(str(path), timeout)
        self.path, self.env_id = path.absolute(), env_id

    @abstractmethod
    def start(self, patience: Patience) -> P: ...

    def lineup(self, streams: Streams) -> Lineup[P]:
        return streams.keep(
            self, lambda: Lineup(streams, partial(self.start, self.patience(streams)))
        )

    def check(self, batch: Batch) -> None:
        if batch.slots > MAX_PROGRAM_SLOTS:
            raise SparringError(
                f"{self.name} needs a process for each game, and there are {batch.slots} envs. "
                f"Use at most {MAX_PROGRAM_SLOTS}, as with --n-envs {MAX_PROGRAM_SLOTS}."
            )

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        """Nothing here can end the caller's game, so a forfeit is an error."""
        batch, streams = self._env_batch(), self._own_streams
        action = choose_actions(self, batch, batch.buffers.acting, streams)[0, 0]
        if forfeit := streams.forfeits.get((0, 0)):
            self.reset()
            raise SparringError(f"{self.name}, {forfeit.reason}. Fix the agent.")
        return Translation.of(batch.spec).own_action(action)

    def reset(self) -> None:
        every = np.ones(1, np.bool_)
        self._own_streams.begin(every, games=every)

    @cached_property
    def _own_streams(self) -> Streams:
        return Streams(1, 1, Purpose.AGENT)
