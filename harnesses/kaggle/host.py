"""Runs one agent file through Kaggle's own loader: `python host.py MAIN_FILE SEED`.

It writes one JSON line when it is ready, and then one for each observation that it reads. It is
started by path, and imports nothing of ours.
"""

from __future__ import annotations

import contextlib
import json
import os
import random
import sys
from numbers import Integral, Real
from typing import Any

#: An action's nesting: a list of moves, each a list of numbers.
ACTION_DEPTH = 2
MAX_QUOTE_LENGTH = 80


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


def main(path: str, seed: str) -> None:
    # The agent may print or read as it likes, so the protocol moves off stdin and stdout.
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with contextlib.redirect_stdout(None), contextlib.redirect_stderr(None):
        import kaggle_environments as kaggle

    agent = kaggle.Agent(path, kaggle.make("orbit_wars", configuration={"seed": 0}))
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(random.getrandbits(32))
    print("{}", file=replies)
    for line in requests:
        observation = kaggle.utils.structify(json.loads(line))
        print(json.dumps(answer(agent, observation)), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
