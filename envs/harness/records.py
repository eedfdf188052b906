"""Reads and checks a whole message of records at once. harnesses/records.py names any fault."""

from __future__ import annotations

import numpy as np

from envs.harness.codec import Codec
from envs.masks import split_mask
from envs.spec import pack_masks, unpack_masks
from harnesses.declaration import LARGEST_FLOAT32, MAX_DECISIONS
from harnesses.records import NO_TURN, Records
from harnesses.view import MAX_REWARD

SINGLE = ("seat", "over", "turn")


class RecordReader:
    def __init__(self, codec: Codec, layout: Records) -> None:
        self._codec, self._spec, self.layout = codec, codec.spec, layout
        head = [
            (name, f"<{code}", () if name in SINGLE else (count,))
            for name, (code, count) in layout.parts.items()
        ]
        boxes = [(name, self._spec.fields[name]) for name in codec.field_names.values()]
        # A dot keeps a field's name apart from the head's.
        fields = [(f".{name}", box.dtype.newbyteorder("<"), box.shape) for name, box in boxes]
        self._dtype = np.dtype([*head, ("legal", np.uint8, (layout.mask_bytes,)), *fields])

    def read(self, data: bytes) -> np.ndarray:
        return np.frombuffer(data, self._dtype)

    def field(self, records: np.ndarray, name: str) -> np.ndarray:
        return records[f".{name}"]

    def masks(self, records: np.ndarray, most_moves: int) -> np.ndarray:
        """Raises a Violation unless every record is sound."""
        if (masks := self.masks_if_sound(records, most_moves)) is not None:
            return masks
        for row in range(len(records)):
            if self.masks_if_sound(records[row : row + 1], most_moves) is None:
                self.layout.read_view(records[row].tobytes(), most_moves)
        raise AssertionError("The two readers of a record disagree.")

    def masks_if_sound(self, records: np.ndarray, most_moves: int) -> np.ndarray | None:
        """The masks, as a batch holds them, or None if any record breaks a rule."""
        over, turn, moves = records["over"], records["turn"], records["moves"].sum(axis=1)
        masks, has_action = self._read_masks(records["legal"])
        sound = (
            (records["seat"] < self._spec.seats) & (turn >= NO_TURN) & (turn <= MAX_DECISIONS),
            (moves >= min(most_moves, 1)) & (moves <= most_moves),
            np.abs(records["rewards"], dtype=np.float64) <= MAX_REWARD,
            np.abs(records["stats"], dtype=np.float64) <= LARGEST_FLOAT32,
            over <= 1,
            has_action | over,
            np.abs(records["result"][over != 0], dtype=np.int16) <= 1,
        )
        in_bounds = (self._codec.in_bounds(n, self.field(records, n)) for n in self._spec.fields)
        is_sound = all(np.count_nonzero(each) == each.size for each in sound) and all(in_bounds)
        return masks if is_sound else None

    def _read_masks(self, packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The masks with no stray bit, and which of them always lead to a whole action."""
        spec = self._spec
        bits = unpack_masks(packed, spec.mask_bits)
        has_rows = []
        for later, start in spec.mask_tables.items():
            parts = split_mask(spec, bits)
            earlier, size = parts[spec.depends_on[later]], spec.components[later]
            flat_table = bits[:, start : start + earlier.shape[1] * size]
            table = flat_table.reshape(len(bits), -1, size) & earlier[:, :, None]
            flat_table[...], parts[later][...] = table.reshape(len(bits), -1), table.any(axis=1)
            has_rows.append((table.any(axis=2) == earlier).all(axis=1))
        flat = bits[:, : spec.flat_mask_bits]
        has_action = np.logical_or.reduceat(flat, spec.component_starts, axis=1).all(axis=1)
        for each in has_rows:
            has_action &= each
        return pack_masks(bits), has_action
