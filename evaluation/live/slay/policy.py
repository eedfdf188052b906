"""An exported policy, played greedily on what the mirror shows."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from envs.agents.export_files import damaged, load_best, open_files, read_files
from envs.errors import SparringError, one_line
from harnesses.slay.mirror import Mirror

OBSERVATION = "observation"


class Policy:
    def __init__(self, path: Path) -> None:
        """`path` is an export, a checkpoint or a run."""
        self._path = path
        opened = load_best(path, lambda folder: open_files(read_files(folder), str(folder)))
        if opened is None:
            raise SparringError(
                f"{path} holds no policy. Name a run, an export, or a folder with combat/ or "
                "macro/ in it."
            )
        self.env_id, self._graph = opened[0]["env_id"], opened[1]

    def require(self, env_id: str, features: int) -> None:
        if self.env_id != env_id:
            raise SparringError(
                f"The policy in {self._path} was trained on {self.env_id or 'another env'}. "
                f"Use one of {env_id} here."
            )
        # The first call is the slowest, and shows up a policy that does not fit before any run.
        try:
            self._scores(np.zeros(features, np.int16), np.zeros(1, np.int64))
        except Exception as error:
            raise damaged(str(self._path), one_line(error)) from None

    def choose(self, mirror: Mirror) -> int:
        actions = np.array(mirror.legal_actions(), np.int64)
        scores = self._scores(np.frombuffer(mirror.observation(), np.int16), actions)
        return int(actions[scores.argmax()])

    def _scores(self, observation: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return self._graph.scores({OBSERVATION: observation[None]}, 0 * actions, actions)
