"""The weights of a fight tower, in the order in which native/slay/tower reads them.

The live bot uses it too, so it needs only NumPy and runs on Python 3.7.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

#: The share of a stored weight that is used: see training/games/slay_climb/layers.py.
TABLE_GAIN, DENSE_GAIN = 1 / 4, 1 / 16
#: The engine's layers are multiples of this wide.
BLOCK = 16
AIM_WIDTH, SMALL_OUTPUTS = 16, 8
PREFIX = "_network_tower_"


def tower_weights(stored: Mapping[str, np.ndarray]) -> bytes | None:
    """From a model's initializers. None if they are not a tower's that the engine can run."""
    own = {name.partition(PREFIX)[2]: array for name, array in stored.items()}
    try:
        widths = ("encounter", "card", "piles_plain", "critic_0")
        if any(own[f"{name}_weight"].shape[1] % BLOCK for name in widths):
            return None
        matrices = [np.atleast_2d(each) for each in _Tower(own).matrices()]
    except (LookupError, ValueError):
        return None
    parts = [part for each in matrices for part in (each.shape, each.ravel())]
    return np.concatenate(parts).astype(np.float32).tobytes()


class _Tower:
    def __init__(self, stored: Mapping[str, np.ndarray]) -> None:
        self._stored = stored

    def matrices(self) -> Iterator[np.ndarray]:
        yield from self._encoder()
        yield from self._actor()
        yield from self._situation("stakes_situation")
        yield self._table("stakes_potion")
        yield from self._dense("stakes_layers_1")
        weight, bias = self._dense("stakes_layers_3")
        yield from (weight.T, bias, *self._dense("critic_0"))
        weight, bias = self._dense("critic_2")
        yield from (weight.T, bias)

    def _encoder(self) -> Iterator[np.ndarray]:
        yield from self._situation("situation")
        yield from map(self._table, ("encounter", "task"))
        yield from self._numbers("card_numbers")
        yield from map(self._table, ("card", "potion"))
        yield from self._numbers("monster_numbers")
        yield from (self._table(f"monster_ids_{at}") for at in range(3))
        counted = self._stored["piles_counted"][:, 0]
        plain, upgrade = (self._table(f"piles_{name}")[counted] for name in ("plain", "upgrade"))
        yield np.stack([plain, plain + upgrade], 1).reshape(2 * len(counted), -1)
        yield from self._dense("pooled")
        blocks = sum(name.startswith("trunk_blocks_") for name in self._stored) // 4
        yield np.array([blocks])
        for block in range(blocks):
            for layer in (0, 2):
                yield from self._dense(f"trunk_blocks_{block}_{layer}")

    def _actor(self) -> Iterator[np.ndarray]:
        """Few decisions pick a card, so that query is a layer of its own."""
        width = self._stored["card_weight"].shape[1]
        ends = np.cumsum([3 * width + AIM_WIDTH, width, SMALL_OUTPUTS])
        parts = [np.split(each, ends, -1) for each in self._dense("queries")]
        for aims, _, small, _ in parts:
            yield np.concatenate([aims, small, np.zeros_like(small)], -1)
        yield from (pick for _, pick, _, _ in parts)
        for name in ("mix", "aim", "target"):
            yield from self._dense(name)
        yield from (self._table("task_query"), self._stored["aim_sizes"])

    def _situation(self, name: str) -> Iterator[np.ndarray]:
        scale, weight, bias = self._numbers(f"{name}_numbers", "situation_numbers")
        yield from (scale, weight, bias + self._table(f"{name}_character")[0])
        yield from (self._table(f"{name}_floor"), self._table(f"{name}_ascension"))

    def _numbers(self, name: str, squashed_by: str = "") -> tuple[np.ndarray, ...]:
        weight, bias = self._dense(name)
        limits = self._stored[f"{name}_limits"][:, None]
        return self._stored[f"{squashed_by or name}_scale"], weight * limits, bias

    def _dense(self, name: str) -> list[np.ndarray]:
        stored = self._stored[f"{name}_weight"], self._stored[f"{name}_bias"]
        return [DENSE_GAIN * each.astype(np.float32) for each in stored]

    def _table(self, name: str) -> np.ndarray:
        return TABLE_GAIN * self._stored[f"{name}_weight"].astype(np.float32)
