"""A game's Spec, and the conversion between its JSON and a batch's arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.errors import SparringError, unknown
from envs.grid import Grid, Pieces
from envs.harness.encoders import Moves, call_encoder, encoder_actions, encoder_boxes, index_moves
from envs.spec import ACTION_MASK, DEFAULT_MAX_DECISIONS, OBSERVATION, flat_action_space, pack_masks
from envs.translation import Leaf, translate_spaces
from harnesses.declaration import Declaration, Field
from harnesses.errors import quote
from harnesses.records import as_json
from harnesses.view import Legal, Listed, View, check_bounds, every_value, read_observation

TURNS = "turns"
#: What the game paid, and its result.
REWARD_WEIGHTS = {"game": 1.0, "outcome": 0.0}


@dataclass(slots=True)
class Position:
    view: View
    #: By `Spec.fields`. Empty if the game has ended and sent no last observation.
    fields: dict[str, np.ndarray]
    #: In the Spec's action space.
    legal: Legal
    #: Set where an encoder numbers the actions.
    moves: Moves | None = None

    def from_game(self, action: Any) -> list[Any]:
        """The numbers of an action that is in the game's own JSON."""
        if self.moves is None:
            return as_components(action)
        for components, move in self.moves.items():
            if move == action:
                return list(components)
        raise SparringError(
            f"The game's agent chose {quote(action)}, which the encoder leaves out. Give it an "
            "index."
        )


class Codec:
    """One for a whole batch, since the bounds are as large as an observation."""

    def __init__(self, game: Declaration, encoder: Any, max_decisions: int | None) -> None:
        if encoder is not None:
            boxes, grid = encoder_boxes(encoder), getattr(encoder, "grid", None)
        elif game.observation and game.actions is not None:
            boxes = {name: _box(name, field) for name, field in game.observation.items()}
            grid = game.grid and _declared_grid(game.grid)
        else:
            raise SparringError(
                f"{game.name} declares no {'actions' if game.observation else 'observation'}. Add "
                "that to its reply to hello, or pass an encoder, as docs/protocol.md shows."
            )
        if game.actions is None:
            actions, depends_on = encoder_actions(encoder)
        elif game.continuous:
            bounds = zip(*game.continuous, strict=True)
            actions, depends_on = flat_action_space(game.components, *bounds), dict(game.depends_on)
        elif isinstance(game.actions, int):
            actions, depends_on = spaces.Discrete(game.actions), {}
        else:
            actions, depends_on = spaces.MultiDiscrete(list(game.actions)), dict(game.depends_on)
        self.game, self.field_names = game, _field_names(boxes)
        self.spec = translate_spaces(
            spaces.Dict(boxes) if len(boxes) > 1 else next(iter(boxes.values())),
            actions,
            seats=game.seats,
            depends_on=depends_on,
            reward_terms=tuple(REWARD_WEIGHTS),
            stats=tuple(dict.fromkeys((*game.stats, TURNS))),
            max_decisions=max_decisions or game.max_decisions or DEFAULT_MAX_DECISIONS,
            grid=None if grid is None else _renamed(grid, self.field_names),
        )
        #: Finite, so that one test finds a NaN or an infinity too.
        self.bounds = {
            name: (np.nan_to_num(box.low), np.nan_to_num(box.high))
            for name, box in self.spec.fields.items()
        }
        is_dict = isinstance(getattr(encoder, "observation_space", None), spaces.Dict)
        #: Where each field is in what an encoder observes.
        self._leaves = [
            Leaf(self.field_names[own], (own,) * is_dict, box.shape) for own, box in boxes.items()
        ]

    def read(self, view: View, encoder: Any = None) -> Position:
        """Raises a Violation for the game's fault, and a SparringError for the encoder's."""
        if encoder is None:
            return Position(view, self._declared_fields(view), view.legal)
        if view.over:
            return Position(view, {}, view.legal)
        fields = self._encoded_fields(call_encoder(encoder.observe, view.raw))
        if self.game.actions is None:
            return Position(view, fields, *index_moves(encoder, view, self.spec))
        return Position(view, fields, view.legal)

    def mask(self, legal: Legal) -> np.ndarray:
        spec = self.spec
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

    def to_game(self, position: Position | None, components: list[Any]) -> Any:
        if position and position.moves is not None:
            return position.moves[tuple(components)]
        return as_json(self.game, components)

    def _in_bounds(self, name: str, array: np.ndarray) -> bool:
        low, high = self.bounds[name]
        return np.count_nonzero((array >= low) & (array <= high)) == array.size

    def _declared_fields(self, view: View) -> dict[str, np.ndarray]:
        declared, fields = self.game.observation or {}, {}
        for own, numbers in read_observation(view, self.game).items():
            name = self.field_names[own]
            fields[name] = np.frombuffer(numbers, numbers.typecode).reshape(declared[own].shape)
            if not self._in_bounds(name, fields[name]):
                check_bounds(numbers, own, declared[own])  # It is slow, but names the number.
        return fields

    def _encoded_fields(self, observation: Any) -> dict[str, np.ndarray]:
        fields = {}
        for leaf in self._leaves:
            try:
                array = leaf.encode(observation, self.spec.fields[leaf.field].dtype)
            except SparringError as error:
                raise SparringError(f"The encoder's observe is wrong. {error}") from None
            if not self._in_bounds(leaf.field, array):
                raise SparringError(
                    f"The encoder's {leaf.field} holds a NaN, an infinity or a number outside its "
                    "bounds. It must fit observation_space."
                )
            fields[leaf.field] = array.copy()  # An encoder may write each one in place.
        return fields


def as_components(action: Any) -> list[int]:
    return action if isinstance(action, list) else [action]


def _field_names(boxes: Mapping[str, object]) -> dict[str, str]:
    """Each field's name in the Spec. A lone field is a Box, which every SB3 policy takes."""
    if len(boxes) == 1:
        return dict.fromkeys(boxes, OBSERVATION)
    for name in boxes:
        if name == ACTION_MASK or "." in name:
            raise SparringError(f"An observation field cannot be called {name}. Rename it.")
    return {name: name for name in boxes}


def _box(name: str, field: Field) -> spaces.Box:
    low, high = (
        np.broadcast_to(np.array(bound, field.dtype), field.size).reshape(field.shape).copy()
        for bound in (field.low, field.high)
    )
    if (low > high).any():
        raise SparringError(f"The observation field {name} has low above high. Correct them.")
    return spaces.Box(low, high, dtype=low.dtype.type)


def _declared_grid(declared: Any) -> Grid:
    pieces = declared.get("pieces")
    return Grid(**declared | {"pieces": pieces and Pieces(**pieces)})


def _renamed(grid: object, names: Mapping[str, str]) -> Grid:
    if not isinstance(grid, Grid):
        raise SparringError(f"The encoder's grid is {grid!r}. Make it an envs.grid.Grid.")

    def rename(field: str) -> str:
        if field not in names:
            raise unknown("observation field", field, names)
        return names[field]

    pieces = grid.pieces and replace(grid.pieces, field=rename(grid.pieces.field))
    return replace(grid, field=rename(grid.field), pieces=pieces)
