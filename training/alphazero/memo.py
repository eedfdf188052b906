"""Keeps a network's answers, since games share openings and searches share leaves."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from _sparring_native import row_index

from envs.search import Evaluate
from envs.stored import MB

#: For the answers, which are all forgotten once it is full.
MAX_BYTES = 4 * MB


class Memo:
    """`evaluate`, asked once about each position. Its weights must hold still meanwhile.

    It must give `bits` logits a row, and be asked about at most `rows` at a time.
    """

    def __init__(self, evaluate: Evaluate, bits: int, rows: int) -> None:
        capacity = max(MAX_BYTES // (np.float32().nbytes * (bits + 1)), rows)
        self._evaluate, self._index = evaluate, row_index.RowIndex(capacity)
        self._logits = np.empty((capacity, bits), np.float32)
        self._values = np.empty(capacity, np.float32)

    def __call__(
        self, observations: Mapping[str, np.ndarray], masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        places, new = np.empty((2, len(masks)), np.int64)
        new = new[: self._index.find([*observations.values(), masks], places, new)]
        if len(new):
            seen = {name: array.take(new, axis=0) for name, array in observations.items()}
            span = slice(first := places[new[0]], first + len(new))
            self._logits[span], self._values[span] = self._evaluate(seen, masks.take(new, axis=0))
        return self._logits.take(places, axis=0), self._values.take(places)
