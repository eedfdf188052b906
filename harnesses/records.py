"""The binary records of a server that offers `batch`: a view, or an action, for each game."""

from __future__ import annotations

import binascii
import struct
from array import array
from collections.abc import Sequence
from typing import Any

from harnesses.declaration import DTYPES, Declaration, whole
from harnesses.errors import Violation
from harnesses.view import View, check_bounds, read_observation, read_view

#: In the `offers` of a reply to hello.
BATCH = "batch"
RESET_BATCH, ACT_BATCH, SUGGEST_BATCH = "reset_batch", "act_batch", "suggest_batch"
#: That one game may play in answer to one request.
MAX_MOVES = 1000
NO_TURN = -1


def as_json(game: Declaration, numbers: Sequence[float]) -> Any:
    """An action as the game's own requests hold it."""
    if not game.continuous:
        return list(numbers) if isinstance(game.actions, tuple) else numbers[0]
    count = len(game.components)
    pairs = zip(numbers[count:], game.continuous, strict=True)
    # A bound may have been rounded outwards on its way to float32.
    near = (
        low if real == _float32(low) else high if real == _float32(high) else real
        for real, (low, high) in pairs
    )
    return [*map(int, numbers[:count]), *near]


def _float32(number: float) -> float:
    return array("f", [number])[0]


class Records:
    """How a declared game's records are laid out: little-endian, with no padding."""

    def __init__(self, game: Declaration) -> None:
        if game.observation is None or game.actions is None:
            raise Violation(
                f'offers "{BATCH}", but declares no observation or no actions. Declare both.'
            )
        self.game, self._fields, seats = game, game.observation, game.seats
        self.components = game.components
        #: What comes before the mask and the observation: each part's `struct` code and length.
        self.parts = {
            "seat": ("B", 1),
            "over": ("B", 1),
            "turn": ("i", 1),
            "result": ("b", seats),
            "moves": ("H", seats),
            "rewards": ("f", seats),
            "stats": ("f", len(game.stats)),
        }
        self.head = struct.Struct("<" + "".join(f"{n}{code}" for code, n in self.parts.values()))
        self.action = struct.Struct(f"<{len(self.components)}i{len(game.continuous)}f")
        self.mask_bytes = (game.mask_bits + 7) // 8
        self._field_bytes = {
            name: field.size * struct.calcsize(DTYPES[field.dtype][0])
            for name, field in self._fields.items()
        }
        self.size = self.head.size + self.mask_bytes + sum(self._field_bytes.values())

    def read_view(self, record: bytes, most_moves: int) -> tuple[View, tuple[int, ...]]:
        """A record as a checked View, and each seat's moves. After a reset, `most_moves` is 0."""
        values, head = iter(self.head.unpack_from(record)), {}
        for name, (_, count) in self.parts.items():
            head[name] = [next(values) for _ in range(count)]
        whole(sum(head["moves"]), "the sum of a record's moves", min(most_moves, 1), most_moves)
        (turn,), at = head["turn"], self.head.size + self.mask_bytes
        raw: dict[str, Any] = {
            "seat": head["seat"][0],
            "turn": None if turn == NO_TURN else turn,
            "rewards": head["rewards"],
            "stats": dict(zip(self.game.stats, head["stats"], strict=True)),
            "observation": {},
        }
        if whole(head["over"][0], "a record's over", 0, 1):
            raw["result"] = head["result"]
        else:
            raw["legal"] = self._legal(record[self.head.size : at])
        for name, size in self._field_bytes.items():
            encoded = binascii.b2a_base64(record[at : at + size], newline=False)
            raw["observation"][name], at = encoded.decode(), at + size
        view = read_view({"view": raw}, self.game)
        view.observation = read_observation(view, self.game)
        for name, numbers in view.observation.items():
            check_bounds(numbers, name, self._fields[name])
        return view, tuple(head["moves"])

    def as_json(self, numbers: Sequence[float]) -> Any:
        return as_json(self.game, numbers)

    def _legal(self, mask: bytes) -> list[Any]:
        """A mask in the form of `view.legal`."""
        bits = format(int.from_bytes(mask, "little"), f"0{len(mask) * 8}b")[::-1]
        start = 0

        def next_values(size: int) -> list[int]:
            nonlocal start
            start += size
            return [value for value, bit in enumerate(bits[start - size : start]) if bit == "1"]

        sizes = self.components
        parts: list[Any] = [next_values(size) for size in sizes]
        for later, earlier in sorted(self.game.depends_on.items()):
            parts[later] = {str(n): next_values(sizes[later]) for n in range(sizes[earlier])}
        return parts if isinstance(self.game.actions, tuple) else parts[0]
