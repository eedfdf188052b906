"""An exported policy, run on what a Session observes."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping

import numpy as np

from ...agents.interpreter import Graph

FILES = ("policy.json", "policy.npz")


class Network:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        document, weights = (files[name] for name in FILES)
        #: policy.json, as docs/export.md describes it.
        self.meta = json.loads(document)
        with np.load(io.BytesIO(weights), allow_pickle=False) as arrays:
            self._graph = Graph(self.meta.pop("graph"), arrays)

    def scores(self, features: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """The logit of each legal place in the flat mask."""
        scores = self._run(features, legal, "scores")
        return scores if "rows" in self._graph.inputs else scores[legal]

    def value(self, features: np.ndarray) -> float:
        """The critic's output, in the units in which it was trained."""
        return float(self._run(features, np.zeros(0, np.int64), "values")[0])

    def _run(self, features: np.ndarray, legal: np.ndarray, output: str) -> np.ndarray:
        inputs = {"observations.observation": features[None], "rows": 0 * legal, "actions": legal}
        return np.asarray(self._graph.run(inputs, output), np.float32).ravel()
