"""The bot that plays a trained policy."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from envs.agents.bots import Bot
from envs.agents.exported import ExportedPolicy, Observations
from envs.agents.protocol import Decisions
from envs.agents.runtime import SCORES
from envs.agents.streams import Purpose, RowRandom, Streams
from envs.agents.zipped import zip_as_export
from envs.batch import Batch, View
from envs.errors import SparringError
from envs.layouts import Layout, same_spaces
from envs.masks import choose_actions, forced_actions, legal_row
from envs.options import decode, must_be_given, show
from envs.registry import GAMES, UntrustedOption, code_options, game_of
from envs.spec import ACTION_MASK, OBSERVATION
from envs.translation import Translation

BESIDE = {OBSERVATION, ACTION_MASK}


class ExportBot(Bot):
    def __init__(
        self, path: Path, greedy: bool | None, seed: int | None, trust: bool = False
    ) -> None:
        """`path` is an export's folder or an SB3 `.zip`, whose code runs only with `trust`."""
        self.name = str(path)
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
        self._leaves = [
            (leaf, self.spec.fields[leaf.field].dtype) for leaf in self._translation.leaves
        ]
        self._rng = np.random.default_rng(seed)

    def layout_in(self, batch: Batch) -> Layout | None:
        """How it plays `batch`, if that has another layout of the model's game."""
        if same_spaces(self.spec, batch.spec) or not (game := game_of(self.env_id)):
            return None
        games = batch.searched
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
            fields, masks = decisions.observations, decisions.masks
            return self.policy.act(fields, masks, self.greedy, decisions.rng)
        own_seats = batch.searched_seats(slots, seats)
        # A wrapper shows an episode that ended with no decision as one forced move.
        live = batch.searched.buffers.acting[slots, own_seats]
        slots, seats, own_seats = slots[live], seats[live], own_seats[live]
        fields, masks = layout.observe(slots, own_seats)
        forced, chosen = forced_actions(self.spec, masks)
        free = ~forced if forced.any() else slice(None)
        rng = RowRandom(decisions.rng.streams, slots[free], seats[free])
        fields = {name: array[free] for name, array in fields.items()}
        chosen[free] = self.policy.act(fields, masks[free], self.greedy, rng)
        actions = np.zeros((len(live), len(batch.spec.components)), batch.spec.action_dtype)
        actions[live] = layout.translate(slots, own_seats, chosen)
        return actions

    def assess(self, fields: Observations, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Logits [row, mask bit], which are -inf where the mask forbids, and expected returns."""
        scores, values = self.policy.evaluate(fields, masks)
        return scores, self.policy.model.to_returns(values)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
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
        if is_table and set(observation) == BESIDE and not self._translation.holds_mask:
            observation = observation[OBSERVATION]
        fields = {}
        try:
            for leaf, dtype in self._leaves:
                fields[leaf.field] = leaf.encode(observation, dtype)[None]
        except SparringError:
            if (game := game_of(self.env_id)) and game.variants:
                game.variants.check(self.name, self.spec.shape, getattr(observation, "shape", ()))
            raise
        spec, uniforms = self.spec, None
        legal, count = legal_row(spec, mask), len(spec.components)
        if np.count_nonzero(legal[0, : spec.flat_mask_bits] if spec.depends_on else legal) <= count:
            scores, uniforms = legal, np.zeros((1, count))  # It has no choice.
        else:
            (scores,) = self.policy.run((SCORES,), fields, legal)
            if not self.greedy:
                uniforms = self._rng.random((1, count))
        return self._translation.own_action(choose_actions(spec, scores, uniforms)[0])

    @cached_property
    def _is_guest(self) -> bool:
        """Whether the env that it was loaded for has another layout."""
        view = None if self.env is None else self.env.unwrapped
        return isinstance(view, View) and self.layout_in(view.batch) is not None

    def _call_as_guest(self) -> Any:
        """It reads the game itself, since the env's observation is not its own."""
        batch, first = self._env_batch(), np.zeros(1, np.int64)
        streams = Streams(1, 1, Purpose.AGENT)
        streams.seed(np.ones(1, np.bool_), self._rng.integers(2**63, size=1, dtype=np.uint64))
        rng = RowRandom(streams, first, first)
        (action,) = self.choose(Decisions(batch, first, first, batch.buffers.masks[:, 0], rng))
        return Translation.of(batch.spec).own_action(action)
