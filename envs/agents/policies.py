"""The bot that plays a trained policy."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from envs.adapters.wrapped import flat_layout
from envs.agents.bots import Bot
from envs.agents.exported import ExportedPolicy, Observations, Step
from envs.agents.protocol import Decisions
from envs.agents.streams import Purpose, RowRandom, Streams
from envs.agents.zipped import zip_as_export
from envs.batch import Batch, View
from envs.errors import SparringError
from envs.layouts import Layout, same_spaces
from envs.masks import choose_actions, forced_actions, legal_row
from envs.options import decode, must_be_given, show
from envs.registry import GAMES, UntrustedOption, code_options, game_of
from envs.spec import ACTION_MASK, OBSERVATION
from envs.translation import Seated, Translation

BESIDE = {OBSERVATION, ACTION_MASK}


class ExportBot(Bot):
    def __init__(
        self, path: Path, greedy: bool | None, seed: int | None, trust: bool = False
    ) -> None:
        """`path` is an export's folder or an SB3 `.zip`, whose code runs only with `trust`."""
        self.name, self.path = str(path), path
        if is_zip := path.is_file():
            self.policy = ExportedPolicy(zip_as_export(path, trust), self.name)
        else:
            self.policy = ExportedPolicy.load(path)
        self.spec, self.env_id = self.policy.spec, self.policy.meta["env_id"]
        self.greedy = not self.policy.meta.get("samples") if greedy is None else greedy
        self.needs_env = self.env_id is None and not is_zip
        self.env_options = {
            name: UntrustedOption(self.name, show(stored, name))
            if must_be_given(name, stored, code_options(self.env_id))
            else decode(stored, path)
            for name, stored in self.policy.meta["options"].items()
        }
        self._translation = Translation.of(self.spec)
        self._holds_mask = any(each.holds_mask for each in self._translation.seated)
        self._rng = np.random.default_rng(seed)
        self.memory_size = self.policy.memory_size
        self.sees_forced_moves = bool(self.memory_size)
        #: Between calls, by role and agent: [game, size]. In a batch, its seats hold them.
        self._memories: dict[object, np.ndarray] = {}
        self._guest_streams = Streams(1, 1, Purpose.AGENT)

    def layout_in(self, batch: Batch) -> Layout | None:
        """How it plays `batch`, if that has another layout of the model's game."""
        if same_spaces(self.spec, batch.spec):
            return None
        games = batch.searched
        if not (game := game_of(self.env_id)):
            # A .zip does not name its env, so its spaces alone say which game it plays.
            other = None if self.needs_env else games.layout_for(self.spec)
            return other or flat_layout(games, self.spec)
        is_same_game = games.made_from and GAMES[games.made_from[0]].name == game.name
        return games.layout_for(self.spec) if is_same_game else None

    def check(self, batch: Batch) -> None:
        if self.layout_in(batch) is None:
            self.check_spaces(batch)

    def check_spaces(self, batch: Batch) -> None:
        """Raises unless the network takes the batch's own observations."""
        batch.spec.check_variant(self.name, self.spec)
        if not same_spaces(self.spec, batch.spec):
            raise SparringError(
                f"{self.name} was trained on {self.env_id or 'another env'}, with "
                f"{self.spec.describe()}, but this env has {batch.spec.describe()}. "
                "Use the model's own env."
            )

    def choose(self, decisions: Decisions) -> np.ndarray:
        batch, slots, seats = decisions.batch, decisions.slots, decisions.seats
        if (layout := self.layout_in(batch)) is None:
            return self._play(decisions, decisions.observations, decisions.masks)
        own_seats = batch.searched_seats(slots, seats)
        # A wrapper shows an episode that ended with no decision as one forced move.
        (live,) = batch.searched.buffers.acting[slots, own_seats].nonzero()
        fields, masks = layout.observe(slots[live], own_seats[live])
        forced, chosen = forced_actions(self.spec, masks)
        free = ~forced if forced.any() and not self.sees_forced_moves else slice(None)
        fields = {name: array[free] for name, array in fields.items()}
        chosen[free] = self._play(decisions.select(live[free]), fields, masks[free])
        actions = np.zeros((len(slots), batch.spec.action_width), batch.spec.action_dtype)
        actions[live] = layout.translate(slots[live], own_seats[live], chosen)
        return actions

    def _play(self, decisions: Decisions, fields: Observations, masks: np.ndarray) -> np.ndarray:
        memory = decisions.recall(self.memory_size) if self.memory_size else None
        actions, memory = self.policy.play(fields, masks, self.greedy, decisions.rng, memory)
        if memory is not None:
            decisions.remember(memory)
        return actions

    def assess(
        self, fields: Observations, masks: np.ndarray, memory: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Logits [row, mask bit], which are -inf where the mask forbids, and expected returns."""
        step = self.policy.step(fields, masks, memory)
        return step.scores, self.policy.model.to_returns(step.values)

    def reset(self, where: Any = None) -> None:
        """Forgets the episode. For a batch, `where` marks the games whose episodes have ended."""
        if where is None:
            self._memories.clear()
            self._guest_streams.begin(np.ones(1, np.bool_))
            return
        for memory in self._memories.values():
            if (ended := np.atleast_1d(where)).dtype != np.bool_ or ended.shape != (len(memory),):
                raise SparringError(
                    f"{self.name} is playing {len(memory)} games, and reset got {ended.dtype} of "
                    f"shape {ended.shape}. Pass a boolean for each game, or nothing for all."
                )
            memory[ended] = 0

    def __call__(self, observation: Any, mask: Any = None, agent: object = None) -> Any:
        """`agent` names a PettingZoo agent, so that it has its own spaces and its own memory.

        A policy that remembers also takes a vector env's batch, and returns a batch of actions.
        """
        if self._is_guest:
            return self._call_as_guest()
        if mask is None:
            mask = self._find_mask(observation, mask)
        if mask is None and self.env_id in GAMES:
            raise SparringError(
                f"An observation of {self.env_id} does not hold its mask. "
                "Call bot(observation, env.action_masks())."
            )
        # Our PettingZoo views put any observation beside its mask.
        is_table = type(observation) is not np.ndarray and isinstance(observation, Mapping)
        if is_table and set(observation) == BESIDE and not self._holds_mask:
            observation = observation[OBSERVATION]
        own = self._translation.of_agent(agent, observation)
        if self.memory_size:
            return self._call_with_memory(own, observation, mask, agent)
        spec, fields = self.spec, self._fields(own, observation)
        legal, count = self._legal(own, mask), len(spec.components)
        flat = legal[0, : spec.flat_mask_bits] if spec.depends_on else legal
        if np.count_nonzero(flat) <= count and not spec.reals:  # It has no choice.
            return own.own_action(choose_actions(spec, legal, np.zeros((1, count)))[0])
        return own.own_action(self._pick(self.policy.run(fields, legal))[0])

    def _call_with_memory(self, own: Translation, observation: Any, mask: Any, agent: Any) -> Any:
        count = _batch_size(own, observation)
        rows = [(observation, mask)]
        if count is not None:
            from envs.adapters.vector import listed_masks, one_env  # It loads the engine.

            masks = listed_masks(mask, count)
            rows = [
                (one_env(observation, at, count), one_env(masks, at, count)) for at in range(count)
            ]
        seat = own.number if isinstance(own, Seated) else 0, agent
        memory = self._memories.get(seat, np.zeros((len(rows), self.memory_size), np.float32))
        if len(memory) != len(rows):
            raise SparringError(
                f"{self.name} holds the memory of a batch of {len(memory)}, and got a batch of "
                f"{len(rows)}. Keep the batch size the same, or call reset() first."
            )
        seen = [self._fields(own, each) for each, _ in rows]
        fields = {name: np.concatenate([each[name] for each in seen]) for name in seen[0]}
        legal = np.concatenate([self._legal(own, each) for _, each in rows])
        step = self.policy.run(fields, legal, memory)
        actions = list(map(own.own_action, self._pick(step)))
        self._memories[seat] = step.memory
        if count is None:
            return actions[0]
        space = own.actions.space
        empty: Any = create_empty_array(space, count)
        return concatenate(space, actions, empty)

    def _fields(self, own: Translation, observation: Any) -> dict[str, np.ndarray]:
        try:
            return {name: array[None] for name, array in own.fields(observation).items()}
        except SparringError:
            if (game := game_of(self.env_id)) and game.variants:
                game.variants.check(self.name, self.spec.shape, getattr(observation, "shape", ()))
            raise

    def _legal(self, own: Translation, mask: Any) -> np.ndarray:
        return legal_row(self.spec, own.flat_mask(mask))

    def _pick(self, step: Step) -> np.ndarray:
        shape = len(step.scores), self.spec.action_width
        return self.policy.pick(step, None if self.greedy else self._rng.random(shape))

    @cached_property
    def _is_guest(self) -> bool:
        """Whether the env that it was loaded for has another layout."""
        view = None if self.env is None else self.env.unwrapped
        return isinstance(view, View) and self.layout_in(view.batch) is not None

    def _call_as_guest(self) -> Any:
        """It reads the game itself, since the env's observation is not its own."""
        batch, first = self._env_batch(), np.zeros(1, np.int64)
        self._guest_streams.state[...] = self._rng.integers(2**63, dtype=np.uint64)
        rng = RowRandom(self._guest_streams, first, first)
        (action,) = self.choose(Decisions(batch, first, first, batch.buffers.masks[:, 0], rng))
        return Translation.of(batch.spec).own_action(action)


def _batch_size(own: Translation, observation: Any) -> int | None:
    """None for one observation, and for whatever is no observation at all."""
    leaf = own.leaves[0]
    try:
        shape = np.shape(reduce(getitem, leaf.path, observation))
    except (LookupError, TypeError, ValueError):
        return None
    return shape[0] if shape and shape[0] and shape[1:] == leaf.shape else None
