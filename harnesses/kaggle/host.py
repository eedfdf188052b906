"""Runs one agent file through Kaggle's own loader: `python host.py MAIN_FILE`.

It writes one JSON line when it is ready for a game, and then one for each `[seed, observation]`
that it reads, until a null ends the game. It is started by path, and imports nothing of ours.
"""

from __future__ import annotations

import contextlib
import json
import os
import random
import sys
from numbers import Integral, Real
from typing import IO, Any

#: An action's nesting: a list of moves, each a list of numbers.
ACTION_DEPTH = 2
MAX_QUOTE_LENGTH = 80
#: The exit code of a process that has played its game to the end.
GAME_OVER = 75


def plain(value: Any, depth: int = 0) -> Any:
    """JSON for whatever Kaggle would take as an action, and a description of anything else."""
    if value is None or (depth == ACTION_DEPTH and isinstance(value, bool | int | float)):
        return value
    if depth == ACTION_DEPTH:
        if isinstance(value, Real) or getattr(value, "shape", None) == ():
            return int(value) if isinstance(value, Integral) else float(value)
    elif isinstance(value, list) or (depth and hasattr(value, "__len__") and not _is_text(value)):
        return [plain(part, depth + 1) for part in value]
    return f"{type(value).__name__} {value!r:.{MAX_QUOTE_LENGTH}}"


def _is_text(value: Any) -> bool:
    return isinstance(value, str | bytes | dict)


def answer(agent: Any, observation: Any) -> dict[str, Any]:
    action, log = agent.act(observation)
    reply = {"seconds": log["duration"]}
    try:
        if isinstance(action, BaseException):
            raise action
        return reply | {"action": plain(action)}
    except Exception as error:
        frames = [
            line.strip() for line in log["stderr"].splitlines() if line.startswith('  File "')
        ]
        ours = [frame for frame in frames if "kaggle_environments" not in frame]
        return reply | {"error": " at ".join([f"{type(error).__name__}: {error}", *ours[-1:]])}


def play(kaggle: Any, agent: Any, line: str, requests: IO[str], replies: IO[str]) -> None:
    """One game, from its first line."""
    random.seed(str(json.loads(line)[0]))
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(random.getrandbits(32))
    while line and (request := json.loads(line)):
        print(json.dumps(answer(agent, kaggle.utils.structify(request[1]))), file=replies)
        line = requests.readline()


def main(path: str) -> None:
    # The agent may print or read as it likes, so the protocol moves off stdin and stdout.
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with contextlib.redirect_stdout(None), contextlib.redirect_stderr(None):
        import kaggle_environments as kaggle

    # It runs none of the agent's code until the first turn.
    agent = kaggle.Agent(path, kaggle.make("orbit_wars", configuration={"seed": 0}))
    while True:
        print("{}", file=replies)
        if not (line := requests.readline()):
            return
        # A fork is a fresh process that need not import Kaggle's package again.
        if sys.platform != "linux" or not (game := os.fork()):
            play(kaggle, agent, line, requests, replies)
            os._exit(GAME_OVER)
        if (code := os.waitstatus_to_exitcode(os.waitpid(game, 0)[1])) < 0:
            os.kill(os.getpid(), -code)
        if code != GAME_OVER:
            os._exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
