"""What a search returns."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from envs.extension import engine
from envs.spec import Spec


@dataclass(frozen=True)
class Found:
    """The comments give each array's shape. Values are returns, for the seat that searched."""

    spec: Spec
    #: [row, component]: the move to play.
    actions: np.ndarray
    #: [row]: the position's value under the improved policy.
    values: np.ndarray
    #: [row]: how many moves the root has. The places after those hold zeros.
    counts: np.ndarray
    #: [row, place, component]
    moves: np.ndarray
    #: [row, place]: with those that a kept tree had.
    visits: np.ndarray
    #: [row, place]: a move with no visits has the position's value.
    move_values: np.ndarray
    #: [row, place]: the policy's probabilities, and those that the search has improved.
    priors: np.ndarray
    policy: np.ndarray
    #: [row] and [row, ply, seat and then components]: see `line`.
    line_lengths: np.ndarray
    lines: np.ndarray

    @classmethod
    def allocate(cls, spec: Spec, rows: int, places: int) -> Found:
        width = len(spec.components)
        return cls(
            spec,
            actions=np.zeros((rows, width), np.int32),
            values=np.zeros(rows, np.float32),
            counts=np.zeros(rows, np.int32),
            moves=np.zeros((rows, places, width), np.int32),
            visits=np.zeros((rows, places), np.int32),
            move_values=np.zeros((rows, places), np.float32),
            priors=np.zeros((rows, places), np.float32),
            policy=np.zeros((rows, places), np.float32),
            line_lengths=np.zeros(rows, np.int32),
            lines=np.zeros((rows, engine().search.max_line, 1 + width), np.int32),
        )

    def arrays(self, rows: slice) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name)[rows] for each in fields(self)[1:]}

    def line(self, row: int) -> list[tuple[int, list[int]]]:
        """The main line, as seats and their actions. It leaves out forced and scripted moves."""
        plies = self.lines[row, : self.line_lengths[row]].tolist()
        return [(seat, action) for seat, *action in plies]

    def flat_policy(self) -> np.ndarray:
        """[row, mask bit]: the improved policy's chance of each component's value.

        A dependent component's is joint with the earlier one's, in its table.
        """
        spec, rows = self.spec, len(self.moves)
        sizes = np.array(spec.components)
        bits = self.moves + (np.cumsum(sizes) - sizes)
        for late, early in spec.depends_on.items():
            start = spec.mask_tables[late] + self.moves[..., early] * sizes[late]
            bits[..., late] = start + self.moves[..., late]
        bits += np.arange(rows)[:, None, None] * spec.mask_bits
        shares = np.broadcast_to(self.policy[..., None], bits.shape)
        totals = np.bincount(bits.ravel(), shares.ravel(), rows * spec.mask_bits)
        return totals.reshape(rows, spec.mask_bits).astype(np.float32)
