"""A user's encoder, for a game that sends views of its own design."""

from __future__ import annotations

import itertools
import pkgutil
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.checks import cast_exactly
from envs.errors import SparringError, one_line
from envs.masks import read_actions
from envs.spec import OBSERVATION, Spec
from harnesses.errors import quote
from harnesses.view import Factored, Legal, Listed, every_value

#: For each legal action's components: the game's own JSON for it.
Moves = dict[tuple[int, ...], Any]


class Encoder:
    """Checks all that passes through the user's object.

    That has `observation_space` and `observe(view)`. If the game declares no actions, it also has
    `action_space` and `index(view, action)`. It may have `grid` and `depends_on`, as a Spec does.
    """

    def __init__(self, source: Any, needs_actions: bool) -> None:
        found = _import(source) if isinstance(source, str) else source
        is_maker = isinstance(found, type) or (callable(found) and not hasattr(found, "observe"))
        self.own = found() if is_maker else found
        wanted = ["observation_space", "observe", *(("action_space", "index") * needs_actions)]
        if missing := [name for name in wanted if not hasattr(self.own, name)]:
            raise SparringError(
                f"The encoder has no {' or '.join(missing)}. Add it, as docs/protocol.md shows."
            )
        space = self.own.observation_space
        boxes = dict(space.spaces) if isinstance(space, spaces.Dict) else {OBSERVATION: space}
        if not (boxes and all(isinstance(box, spaces.Box) for box in boxes.values())):
            raise SparringError(
                f"The encoder's observation_space is {space}. Use a Box, or a Dict of Boxes."
            )
        self.boxes: dict[str, Any] = boxes
        self._is_dict = isinstance(space, spaces.Dict)

    def observe(self, view: Mapping[str, Any]) -> list[np.ndarray]:
        """An array for each of `boxes`."""
        seen = _call(self.own.observe, view)
        try:
            arrays = [
                np.asarray(seen[name] if self._is_dict else seen, np.float64) for name in self.boxes
            ]
        except (LookupError, TypeError, ValueError) as error:
            raise SparringError(
                f"The encoder's observation cannot be read ({one_line(error)}). It must fit "
                "observation_space."
            ) from None
        return list(map(_fitted, self.boxes, self.boxes.values(), arrays))

    def number(
        self, view: Mapping[str, Any], actions: list[Any], spec: Spec
    ) -> tuple[Legal, Moves]:
        """The game's legal actions in the encoder's action space."""
        moves: Moves = {}
        for action in actions:
            if (index := _call(self.own.index, view, action)) is None:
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


def _fitted(name: str, box: spaces.Box, array: np.ndarray) -> np.ndarray:
    if array.shape != box.shape:
        cause = f"has shape {array.shape}, not {box.shape}"
    elif not np.isfinite(array).all():
        cause = "holds a NaN or an infinity"
    else:
        array = cast_exactly(f"The encoder's {name}", array, box.low.dtype)
        if ((array >= box.low) & (array <= box.high)).all():
            return array
        cause = "holds a number outside its bounds"
    raise SparringError(f"The encoder's {name} {cause}. It must fit observation_space.")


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


def _call(method: Callable[..., Any], *arguments: Any) -> Any:
    """A bug in the user's encoder keeps its traceback, and shows what it was given."""
    try:
        return method(*arguments)
    except Exception as error:
        error.add_note(f"The encoder was given {quote(arguments[-1])}.")
        raise


def _factored(moves: Moves, spec: Spec) -> Factored:
    parts: list[list[int] | dict[int, list[int]]] = []
    for component in range(len(spec.components)):
        earlier = spec.depends_on.get(component)
        rows: dict[int, set[int]] = {}
        for key in moves:
            rows.setdefault(0 if earlier is None else key[earlier], set()).add(key[component])
        by_value = {value: sorted(row) for value, row in rows.items()}
        parts.append(every_value(by_value) if earlier is None else by_value)
    legal = Factored(parts, spec.depends_on)
    for allowed in itertools.islice(_combinations(legal, ()), len(moves) + 1):
        if allowed not in moves:
            raise SparringError(
                f"The encoder's masks would allow {list(allowed)}, which is no legal action. "
                "Give it depends_on, or merge the components that restrict each other."
            )
    return legal


def _combinations(legal: Factored, start: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if len(start) == len(legal.parts):
        yield start
        return
    for value in legal.values(len(start), start):
        yield from _combinations(legal, (*start, value))
