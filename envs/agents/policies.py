"""Bots that play a trained policy."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from envs.agents.bots import Bot, packed_row
from envs.agents.exported import ExportedPolicy, Uniforms, describe_spaces
from envs.agents.names import runs_code
from envs.agents.protocol import Decisions
from envs.batch import Batch
from envs.errors import SparringError, one_line
from envs.masks import forced_actions
from envs.registry import ENTRIES, UntrustedOption
from envs.spec import ACTION_MASK, OBSERVATION, Spec
from envs.stored import is_number
from envs.translation import Translation

RETURN_SCALE = ("mean", "deviation")
#: Logits [row, mask bit], which are -inf where the mask forbids, and expected returns [row].
Assessment = tuple[np.ndarray, np.ndarray]


class PolicyBot(Bot):
    def __init__(self, path: Path, spec: Spec, greedy: bool, seed: int | None) -> None:
        self.name, self.spec, self.greedy = str(path), spec, greedy
        self._translation = Translation.of(spec)
        self._rng = np.random.default_rng(seed)

    @abstractmethod
    def _act(self, fields: dict[str, np.ndarray], masks: np.ndarray, rng: Uniforms) -> np.ndarray:
        """Actions [row, component], for fields [row, ...] and packed masks."""

    @abstractmethod
    def assess(self, fields: dict[str, np.ndarray], masks: np.ndarray) -> Assessment:
        """What the policy makes of these positions. It draws no random number."""

    def check(self, batch: Batch) -> None:
        if describe_spaces(self.spec) != describe_spaces(batch.spec):
            raise SparringError(
                f"{self.name} was trained on {self.env_id or 'another env'}, with "
                f"{self.spec.describe()}, but this env has {batch.spec.describe()}. "
                "Use the model's own env."
            )

    def choose(self, decisions: Decisions) -> np.ndarray:
        return self._act(decisions.observations, decisions.masks, decisions.rng)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        mask = self._find_mask(observation, mask)
        if mask is None and self.env_id in ENTRIES:
            raise SparringError(
                f"An observation of {self.env_id} does not hold its mask. "
                "Call bot(observation, env.action_masks())."
            )
        # Our PettingZoo views put any observation beside its mask.
        beside = isinstance(observation, Mapping) and set(observation) == {OBSERVATION, ACTION_MASK}
        if beside and not self._translation.holds_mask:
            observation = observation[OBSERVATION]
        fields = {name: row[None] for name, row in self._translation.fields(observation).items()}
        masks = packed_row(self.spec, mask)
        forced, actions = forced_actions(self.spec, masks)
        if not forced[0]:
            actions = self._act(fields, masks, self._rng)
        return self._translation.own_action(actions[0])


class ExportBot(PolicyBot):
    def __init__(self, folder: Path, greedy: bool, seed: int | None) -> None:
        self.policy = ExportedPolicy.load(folder)
        self.env_id, self.env_options = self.policy.meta["env_id"], self.policy.meta["options"]
        self.needs_env = self.env_id is None
        try:
            self.env_options = {
                name: UntrustedOption(str(folder), value)
                if runs_code(self.env_id, name, value)
                else value
                for name, value in dict(self.env_options).items()
            }
            super().__init__(folder, self.policy.spec, greedy, seed)
        except (LookupError, TypeError) as error:
            raise SparringError(
                f"The export in {folder} is damaged ({one_line(error)}). Copy or export it again."
            ) from None

    def assess(self, fields: dict[str, np.ndarray], masks: np.ndarray) -> Assessment:
        values, returns = self.policy.values(fields), self.policy.meta.get("returns")
        if isinstance(returns, Mapping) and all(map(is_number, map(returns.get, RETURN_SCALE))):
            values = values * returns["deviation"] + returns["mean"]
        return self.policy.scores(fields, masks), values

    def _act(self, fields: dict[str, np.ndarray], masks: np.ndarray, rng: Uniforms) -> np.ndarray:
        return self.policy.act(fields, masks, self.greedy, rng)
