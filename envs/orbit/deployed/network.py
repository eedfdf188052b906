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

    def scores(self, features: np.ndarray, rows: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """For features [N, feature]: the logit of each legal (row, place in the flat mask)."""
        scores = self._run(features, rows, legal, "scores")
        return scores if "rows" in self._graph.inputs else scores[rows, legal]

    def values(self, features: np.ndarray) -> np.ndarray:
        """The return that the critic expects from each position."""
        no_pairs, scale = np.zeros(0, np.int64), self.meta.get("returns") or {}
        values = self._run(features, no_pairs, no_pairs, "values")
        return values * scale.get("deviation", 1) + scale.get("mean", 0)

    def _run(
        self, features: np.ndarray, rows: np.ndarray, legal: np.ndarray, output: str
    ) -> np.ndarray:
        inputs = {"observations.observation": features, "rows": rows, "actions": legal}
        return np.asarray(self._graph.run(inputs, output), np.float32)
