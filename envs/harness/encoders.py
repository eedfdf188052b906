"""A user's encoder, for a game that sends views of its own design.

It has `observation_space` and `observe(view)`. If the game declares no actions, it also has
`action_space` and `index(view, action)`. It may have `grid` and `depends_on`, as a Spec does.
"""

from __future__ import annotations

import pkgutil
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.errors import SparringError, one_line
from envs.masks import read_actions
from envs.spec import OBSERVATION, Spec
from harnesses.errors import quote
from harnesses.view import Factored, Legal, Listed, View, every_value

#: For each legal action's components: the game's own JSON for it.
Moves = dict[tuple[int, ...], Any]


def load_encoder(source: Any, needs_actions: bool) -> Any:
    """`source` is an encoder, a class or function that makes one, or the name of either."""
    found = _import(source) if isinstance(source, str) else source
    is_factory = isinstance(found, type) or (callable(found) and not hasattr(found, "observe"))
    encoder = found() if is_factory else found
    wanted = ["observation_space", "observe", *(("action_space", "index") * needs_actions)]
    if missing := [name for name in wanted if not hasattr(encoder, name)]:
        raise SparringError(
            f"The encoder has no {' or '.join(missing)}. Add it, as docs/protocol.md shows."
        )
    return encoder


def _import(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if any(frame.name == "<module>" for frame in frames):
            raise  # The module was found, and the fault is in its own code.
        raise SparringError(
            f"Cannot load the encoder {name!r}: {one_line(error)}. Give a class, or write it as "
            "my_module:MyEncoder."
        ) from None


def encoder_boxes(encoder: Any) -> dict[str, Any]:
    space = encoder.observation_space
    boxes = dict(space.spaces) if isinstance(space, spaces.Dict) else {OBSERVATION: space}
    if not (boxes and all(isinstance(box, spaces.Box) for box in boxes.values())):
        raise SparringError(
            f"The encoder's observation_space is {space}. Use a Box, or a Dict of Boxes."
        )
    return boxes


def encoder_actions(encoder: Any) -> tuple[spaces.Space, dict[int, int]]:
    """Its `action_space` and `depends_on`."""
    space, depends_on = encoder.action_space, getattr(encoder, "depends_on", {})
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


def call_encoder(method: Callable[..., Any], *arguments: Any) -> Any:
    """A bug in the user's encoder keeps its traceback, and shows what it was given."""
    try:
        return method(*arguments)
    except Exception as error:
        error.add_note(f"The encoder was given {quote(arguments[-1])}.")
        raise


def index_moves(encoder: Any, view: View, spec: Spec) -> tuple[Legal, Moves]:
    """The game's legal actions in the encoder's action space."""
    actions, moves = view.raw["legal"], Moves()
    for action in actions:
        if (index := call_encoder(encoder.index, view.raw, action)) is None:
            continue
        try:
            key = tuple(read_actions(spec, index, ()).tolist())
        except SparringError:
            raise SparringError(
                f"The encoder's index for {quote(action)} is {index!r}. Give a value of "
                f"{spec.action_space}, or None to leave the action out."
            ) from None
        if moves.setdefault(key, action) != action:
            raise SparringError(
                f"The encoder's index is {index!r} for both {quote(moves[key])} and "
                f"{quote(action)}. Give each its own, or None to leave one out."
            )
    if not moves:
        raise SparringError(f"The encoder's index left out all of {quote(actions)}. Keep one.")
    if isinstance(spec.action_space, spaces.Discrete):
        return Listed([key[0] for key in moves]), moves
    return _factored(moves, spec), moves


def _factored(moves: Moves, spec: Spec) -> Factored:
    """Raises unless masks by component can allow exactly these moves."""
    legal = Factored([], spec.depends_on)
    for component in range(len(spec.components)):
        earlier = spec.depends_on.get(component)
        rows: dict[int, set[int]] = {}
        for key in moves:
            rows.setdefault(0 if earlier is None else key[earlier], set()).add(key[component])
        by_value = {value: sorted(row) for value, row in rows.items()}
        legal.parts.append(every_value(by_value) if earlier is None else by_value)
        starts = {key[: component + 1] for key in moves}
        for start in sorted({key[:component] for key in moves}):
            for value in legal.values(component, start):
                if (*start, value) not in starts:
                    raise SparringError(
                        f"The encoder's masks would allow {[*start, value]}, which starts no legal "
                        "action. Give it depends_on, or merge components that restrict each other."
                    )
    return legal
