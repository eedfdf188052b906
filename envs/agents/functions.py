"""An agent that is named as `module:function`. This module is also the process that calls it."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from envs.adapters.worker import connect
from envs.adapters.workers import spawn
from envs.agents.bots import Bot, FunctionBot, Script, ScriptBot
from envs.agents.programs import Program
from envs.agents.protocol import Agent, Decisions
from envs.agents.streams import FLOAT_BITS, Purpose, RowRandom, Streams
from envs.errors import SparringError, one_line
from envs.importing import find_in, import_module_of
from envs.masks import is_legal
from envs.spec import Spec
from harnesses.family import Family
from harnesses.programs import Fault, Patience, how_it_ended

EXAMPLE = "my_module:my_bot"
#: The time that a call may take, and the time for Python to start and import the module.
CALL_SECONDS, STARTUP_SECONDS = 10.0, 120.0
#: After this many calls in a row have each cost a process, the games that wait are forfeited too.
MAX_RESTARTS = 2
LINGER_SECONDS = 1.0


def import_agent(name: str) -> Any:
    found = find_in(import_module_of(name, "agent", EXAMPLE), name, "agent")
    if isinstance(found, type) or not (callable(found) or isinstance(found, Agent | Script)):
        raise SparringError(
            f"The agent {name} is {'a class' if isinstance(found, type) else 'no function'}. Name "
            "a function (observation, mask), or an object with `act` or `choose`."
        )
    return found


def _bot_of(found: Any) -> FunctionBot:
    return FunctionBot(found) if callable(found) else ScriptBot(found)


def load_function(name: str, timeout: float | None = None) -> Bot:
    """An object with `choose` reads the batch itself, so it stays in this process."""
    found = import_agent(name)
    return _NamedAgent(name, found) if isinstance(found, Agent) else FunctionProgram(name, timeout)


class _NamedAgent(Bot):
    follows_mask = False

    def __init__(self, name: str, agent: Any) -> None:
        self.name, self._agent = name, agent
        self.sees_forced_moves = getattr(agent, "sees_forced_moves", False)

    def choose(self, decisions: Decisions) -> np.ndarray:
        return self._agent.choose(decisions)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        if not callable(self._agent):
            raise SparringError(f"{self.name} has only `choose`. Play it with evaluation.arena.")
        return self._agent(observation, self._find_mask(observation, mask))

    def reset(self) -> None:
        if isinstance(self._agent, Bot):
            self._agent.reset()


class FunctionProgram(Program):
    """One process plays all its games in a batch, a call at a time."""

    def __init__(self, source: str, timeout: float | None) -> None:
        super().__init__(source, timeout)
        self.source = source

    def play(self, decisions: Decisions, actions: np.ndarray) -> None:
        streams, spec = decisions.rng.streams, decisions.batch.spec
        caller = streams.keep(self, lambda: _Caller(self.source, spec, self.patience(streams)))
        seeds = (decisions.rng.random(len(actions)) * 2**FLOAT_BITS).astype(np.uint64)
        answers = caller.ask(
            decisions.observations, decisions.masks, seeds, self.timeout or CALL_SECONDS
        )
        firsts = actions.copy()
        for row, answer in enumerate(answers):
            if not isinstance(answer, Fault):
                actions[row] = answer
        for row in np.flatnonzero(~is_legal(spec, decisions.masks, actions)).tolist():
            answers[row] = Fault(f"chose {actions[row].squeeze().tolist()}, which its mask forbids")
            actions[row] = firsts[row]
        for slot, seat, answer in zip(decisions.slots, decisions.seats, answers, strict=True):
            if isinstance(answer, Fault):
                self.forfeit(streams, int(slot), int(seat), str(answer))

    def here(self) -> FunctionBot:
        """The function in this process, where its errors are the caller's."""
        bot = _bot_of(import_agent(self.source))
        bot.name, bot.env = self.name, self.env
        return bot

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        return self.here()(observation, mask)

    def to_kaggle_agent(self, seed: int | None = None) -> Any:
        return self.here().to_kaggle_agent(seed)


class _Caller:
    """Our end of the process, which is started again after it hangs or dies."""

    def __init__(self, source: str, spec: Spec, patience: Patience) -> None:
        self._source, self._spec = source, cloudpickle.dumps(replace(spec, variants=None))
        self._process: Any = None
        self._patience, self._task = patience, "start"

    def ask(
        self, fields: dict[str, np.ndarray], masks: np.ndarray, seeds: np.ndarray, seconds: float
    ) -> list[Any]:
        """An action or a Fault for each row."""
        answers: list[Any] = []
        restarts = 0
        while (first := len(answers)) < len(masks):
            try:
                self._start()
                rest = {name: array[first:] for name, array in fields.items()}
                with contextlib.suppress(OSError):  # It has died, which its answer will show.
                    self._connection.send((rest, masks[first:], seeds[first:]))
                while len(answers) < len(masks):
                    answer = self._patience.wait(self._task, seconds, self._receive)
                    self._task, restarts = "turn", 0
                    answers.append(Fault(answer) if isinstance(answer, str) else answer)
            except Fault as fault:
                self.close()
                restarts += 1
                answers += [fault] * (len(masks) - len(answers) if restarts > MAX_RESTARTS else 1)
            except BaseException:
                self.close()  # Its other answers would be taken for the next call's.
                raise
        return answers

    def _start(self) -> None:
        if self._process is not None:
            return
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = spawn("envs.agents.functions", theirs.fileno())
        self._family, self._task = Family(self._process.pid), "start"
        with contextlib.suppress(OSError):
            self._connection.send((self._source, self._spec))
        if cause := self._receive(STARTUP_SECONDS):
            raise SparringError(
                f"{self._source} cannot be loaded in a process of its own ({cause}). Put it in a "
                "module that can be imported twice, or pass the function itself from Python."
            )

    def _receive(self, seconds: float) -> Any:
        try:
            if not self._connection.poll(seconds):
                raise Fault(f"timed out: it gave no answer in {seconds:.3g} s", seconds)
            return self._connection.recv()
        except (EOFError, OSError):
            with contextlib.suppress(Exception):
                self._process.wait(LINGER_SECONDS)
            code = self._process.returncode
            raise Fault("closed its pipe" if code is None else how_it_ended(code)) from None

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            self._family.end()
            process.kill()
            process.communicate()
            self._connection.close()


def _cause(error: Exception) -> str:
    """The error, and the last line of the user's own code that it passed through."""
    ours = Path(__file__).parents[1]
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(ours)]
    if not theirs:
        return f"returned no action: {error}".rstrip(".")
    return f"raised {one_line(error)} at {Path(theirs[-1].filename).name}, line {theirs[-1].lineno}"


def serve(connection: Any) -> None:
    source, pickled = connection.recv()
    try:
        bot, spec = _bot_of(import_agent(source)), pickle.loads(pickled)
    except Exception as error:
        return connection.send(one_line(error))
    connection.send(None)
    streams, first = Streams(1, 1, Purpose.AGENT), np.zeros(1, np.int64)
    rng = RowRandom(streams, first, first)
    while True:
        fields, masks, seeds = connection.recv()
        for row, seed in enumerate(seeds):
            streams.state[:], only = seed, slice(row, row + 1)
            seen = {name: array[only] for name, array in fields.items()}
            try:
                answer = bot.act_on(spec, seen, masks[only], rng)[0].tolist()
            except Exception as error:
                answer = _cause(error)
            connection.send(answer)


if __name__ == "__main__":
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A command's stdout is for its JSON line.
    sys.stdout = sys.stderr
    with contextlib.suppress(EOFError, ConnectionError):
        serve(connect())
