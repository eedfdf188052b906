"""A game's Spec, and the conversion between its JSON and a batch's arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.errors import SparringError, unknown
from envs.grid import Grid, Pieces
from envs.harness.encoders import Encoder, Moves
from envs.spec import ACTION_MASK, DEFAULT_MAX_DECISIONS, OBSERVATION, Spec, pack_masks
from envs.translation import translate_spaces
from harnesses.declaration import Declaration, Field
from harnesses.errors import quote
from harnesses.view import Legal, Listed, View, check_bounds, every_value, observation_of

TURNS = "turns"
#: What the game paid, and its result.
REWARD_WEIGHTS = {"game": 1.0, "outcome": 0.0}


def field_names(names: Mapping[str, object]) -> dict[str, str]:
    """Each field's name in the Spec. A lone field is a Box, which every SB3 policy takes."""
    if len(names) == 1:
        return dict.fromkeys(names, OBSERVATION)
    for name in names:
        if name == ACTION_MASK or "." in name:
            raise SparringError(f"An observation field cannot be called {name}. Rename it.")
    return {name: name for name in names}


def make_spec(game: Declaration, encoder: Encoder | None, max_decisions: int | None) -> Spec:
    if encoder:
        boxes = encoder.boxes
    elif game.observation and game.actions:
        boxes = {name: _box(name, field) for name, field in game.observation.items()}
    else:
        raise SparringError(
            f"{game.name} declares no {'actions' if game.observation else 'observation'}. Add that "
            "to its reply to hello, or pass an encoder, as docs/protocol.md shows."
        )
    own = encoder.own if encoder else None
    if game.actions is None:
        actions, depends_on = _own_actions(own)
    elif isinstance(game.actions, int):
        actions, depends_on = spaces.Discrete(game.actions), {}
    else:
        actions, depends_on = spaces.MultiDiscrete(list(game.actions)), dict(game.depends_on)
    names = field_names(boxes)
    return translate_spaces(
        spaces.Dict(boxes) if len(boxes) > 1 else next(iter(boxes.values())),
        actions,
        seats=game.seats,
        depends_on=depends_on,
        reward_terms=tuple(REWARD_WEIGHTS),
        stats=tuple(dict.fromkeys((*game.stats, TURNS))),
        max_decisions=max_decisions or game.max_decisions or DEFAULT_MAX_DECISIONS,
        grid=_renamed(getattr(own, "grid", None) if encoder else _declared_grid(game), names),
    )


def _box(name: str, field: Field) -> spaces.Box:
    low, high = (
        np.broadcast_to(np.array(bound, field.dtype), field.size).reshape(field.shape).copy()
        for bound in (field.low, field.high)
    )
    if (low > high).any():
        raise SparringError(f"The observation field {name} has low above high. Correct them.")
    return spaces.Box(low, high, dtype=low.dtype.type)


def _own_actions(own: Any) -> tuple[spaces.Space, dict[int, int]]:
    space, depends_on = own.action_space, getattr(own, "depends_on", {})
    is_flat = isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1
    if not (is_flat or isinstance(space, spaces.Discrete)) or np.any(space.start):
        raise SparringError(
            f"The encoder's action_space is {space}. Use a Discrete or a flat MultiDiscrete that "
            "starts at 0."
        )
    count = len(space.nvec) if is_flat else 1
    if not isinstance(depends_on, Mapping) or not all(
        later in range(count) and earlier in range(later) for later, earlier in depends_on.items()
    ):
        raise SparringError(
            f"The encoder's depends_on is {depends_on!r}. Map a component's index to that of an "
            "earlier one, as {1: 0}."
        )
    return space, dict(depends_on)


def _declared_grid(game: Declaration) -> Grid | None:
    if game.grid is None:
        return None
    pieces = game.grid.get("pieces")
    declared: dict[str, Any] = {**game.grid, "pieces": pieces and Pieces(**pieces)}
    return Grid(**declared)


def _renamed(grid: object, names: Mapping[str, str]) -> Grid | None:
    if grid is None:
        return None
    if not isinstance(grid, Grid):
        raise SparringError(f"The encoder's grid is {grid!r}. Make it an envs.grid.Grid.")

    def rename(field: str) -> str:
        if field not in names:
            raise unknown("observation field", field, names)
        return names[field]

    pieces = grid.pieces and replace(grid.pieces, field=rename(grid.pieces.field))
    return replace(grid, field=rename(grid.field), pieces=pieces)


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
    """One for a whole batch, since the bounds are as large as an observation."""

    def __init__(self, game: Declaration, spec: Spec) -> None:
        self._game, self._spec, self._names = game, spec, field_names(game.observation or {})
        self._is_discrete = isinstance(spec.action_space, spaces.Discrete)
        #: Flat, and finite, so that one test finds a NaN or an infinity too.
        self._bounds = {
            name: (np.nan_to_num(box.low.ravel()), np.nan_to_num(box.high.ravel()))
            for name, box in spec.fields.items()
        }

    def read(self, view: View, encoder: Encoder | None = None) -> Position:
        """Raises a Violation for the game's fault, and a SparringError for the encoder's."""
        if encoder is None:
            return Position(view, self._declared_fields(view), view.legal)
        if view.over:
            return Position(view, {}, view.legal)
        names = field_names(encoder.boxes).values()
        fields = dict(zip(names, encoder.observe(view.raw), strict=True))
        if self._game.actions is None and isinstance(view.legal, Listed):
            return Position(view, fields, *encoder.number(view.raw, view.legal.actions, self._spec))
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
