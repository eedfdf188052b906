"""An exported policy, run on what a Session observes."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...agents.runtime import Model

FILES = ("policy.json", "policy.onnx")


class Network:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._model = Model(files["policy.onnx"])
        self.meta = self._model.meta

    def scores(self, features: np.ndarray, rows: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self._model.scores({"observation": features}, rows, legal)

    def values(self, features: np.ndarray) -> np.ndarray:
        return self._model.returns({"observation": features})
