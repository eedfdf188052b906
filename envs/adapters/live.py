"""A user's env that its user is stepping, as a batch that can only be searched."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from envs.adapters.batch import PythonBatch
from envs.adapters.games import adapt
from envs.adapters.pickling import Pickled
from envs.errors import SparringError, one_line


class LiveBatch(PythonBatch):
    """One slot, which is `env` itself. Nothing here resets, steps or closes that."""

    def __init__(self, env: Any) -> None:
        game = adapt(env)
        try:
            first = Pickled.of(env, shares_spaces=False)
        except Exception as error:
            raise _cannot_copy(game.name, one_line(error)) from error
        super().__init__(partial(first.load, 0), 1)
        self._games, self._owns_envs = [game], False

    def check_resampling(self) -> None:
        if self.examination.copier.replays:
            raise _cannot_copy(self.name, "a copy went on differently")
        super().check_resampling()

    def look(self, observation: Any, mask: Any) -> int:
        """Takes in the env's present position, and returns the seat that is to act."""
        position = self._game(0).present(observation, mask)
        self._writer.begin(~self.buffers.failed, True)
        self._write(self.buffers, self._writer, 0, position)
        self._started[0] = True
        self._episodes[0] += 1
        return position.acting[0]

    def expect(self, action: np.ndarray) -> None:
        """Checks the move that the user is about to make for secrets, as a step would."""
        self._guard(self.examination, self._started, np.tile(action, (1, self.spec.seats, 1)))


def _cannot_copy(name: str, cause: str) -> SparringError:
    return SparringError(
        f"{name} cannot be copied ({cause}), and a bot that is only called does not know its seed "
        "and actions. Play it with evaluation.evaluate, which replays it."
    )
