"""Between a game's JSON and a batch's arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.errors import SparringError
from envs.harness.encoders import Encoder, Moves
from envs.harness.spaces import field_names
from envs.spec import Spec, pack_masks
from harnesses import Declaration, View
from harnesses.errors import quote
from harnesses.legal import Legal, Listed, every_value
from harnesses.observations import check_bounds, observation_of


@dataclass(slots=True)
class Position:
    view: View
    #: By `Spec.fields`. Empty if the game has ended and sent no last observation.
    fields: dict[str, np.ndarray]
    #: In the Spec's action space.
    legal: Legal
    #: Set where an encoder numbers the actions.
    moves: Moves | None = None


class Codec:
    def __init__(self, game: Declaration, spec: Spec, encoder: Encoder | None) -> None:
        self._game, self._spec, self._encoder = game, spec, encoder
        self._names = field_names(encoder.boxes if encoder else game.observation or {})
        self._is_discrete = isinstance(spec.action_space, spaces.Discrete)
        #: Flat, and finite, so that one test finds a NaN or an infinity too.
        self._bounds = {
            name: (np.nan_to_num(box.low.ravel()), np.nan_to_num(box.high.ravel()))
            for name, box in spec.fields.items()
        }

    def read(self, view: View) -> Position:
        """Raises a Violation for the game's fault, and a SparringError for the encoder's."""
        if self._encoder is None:
            return Position(view, self._declared_fields(view), view.legal)
        if view.over:
            return Position(view, {}, view.legal)
        fields = dict(zip(self._names.values(), self._encoder.observe(view.raw), strict=True))
        if self._game.actions is None and isinstance(view.legal, Listed):
            numbered = self._encoder.number(view.raw, view.legal.actions, self._spec)
            return Position(view, fields, *numbered)
        return Position(view, fields, view.legal)

    def mask(self, position: Position) -> np.ndarray:
        spec, legal = self._spec, position.legal
        bits = np.zeros(spec.mask_bits, np.bool_)
        if isinstance(legal, Listed):
            bits[legal.actions] = True
            return pack_masks(bits)
        start = 0
        for component, (part, size) in enumerate(zip(legal.parts, spec.components, strict=True)):
            flat = bits[start : start + size]
            flat[every_value(part)] = True
            start += size
            if (earlier := spec.depends_on.get(component)) is None:
                continue
            table = bits[spec.mask_tables[component] :][: spec.components[earlier] * size]
            rows = table.reshape(-1, size)
            if isinstance(part, dict):
                for value, allowed in part.items():
                    rows[value, allowed] = True
            else:
                rows[every_value(legal.parts[earlier])] = flat
        return pack_masks(bits)

    def to_game(self, position: Position, components: list[int]) -> Any:
        if position.moves is not None:
            return position.moves[tuple(components)]
        return components[0] if self._is_discrete else components

    def from_game(self, position: Position, action: Any) -> list[int]:
        if position.moves is None:
            return [int(value) for value in as_components(action)]
        for components, move in position.moves.items():
            if move == action:
                return list(components)
        raise SparringError(
            f"The game's agent chose {quote(action)}, which the encoder leaves out. Give it an "
            "index."
        )

    def _declared_fields(self, view: View) -> dict[str, np.ndarray]:
        declared, fields = self._game.observation or {}, {}
        for own, numbers in observation_of(view, self._game).items():
            name, array = self._names[own], np.frombuffer(numbers, numbers.typecode)
            low, high = self._bounds[name]
            if np.count_nonzero((array >= low) & (array <= high)) < len(array):
                check_bounds(numbers, own, declared[own])
            fields[name] = array.reshape(declared[own].shape)
        return fields


def as_components(action: Any) -> list[int]:
    return action if isinstance(action, list) else [action]
