"""A bot from an SB3 `.zip`: the one kind of model whose loading needs torch and can run code."""

from __future__ import annotations

import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from envs.agents.exported import Uniforms
from envs.agents.policies import Assessment, PolicyBot
from envs.errors import SparringError, one_line
from envs.spec import OBSERVATION, Spec, unpack_masks
from envs.translation import translate_spaces


class ZipBot(PolicyBot):
    """It samples with torch's generator, so only its greedy results repeat."""

    def __init__(self, path: Path, greedy: bool, seed: int | None) -> None:
        if not zipfile.is_zipfile(path):
            raise SparringError(f"{path} is damaged, or is not a zip. Copy or save it again.")
        warnings.warn(
            f"Loading {path} runs the pickles in it, so trust its source. A run folder or an "
            "export runs no code.",
            stacklevel=5,
        )
        try:
            self.policy = _load_policy(path)
        except Exception as error:
            raise SparringError(
                f"{path} does not load as a MaskablePPO model ({one_line(error)}). Check the file."
            ) from error
        # Our own policies keep their spec and take its fields. A stock one takes the env's own.
        spec = getattr(self.policy, "spec", None)
        self._takes_fields = isinstance(spec, Spec)
        if not isinstance(spec, Spec):
            spec = translate_spaces(self.policy.observation_space, self.policy.action_space)
        super().__init__(path, spec, greedy, seed)

    def _act(self, fields: dict[str, np.ndarray], masks: np.ndarray, rng: Uniforms) -> np.ndarray:
        flat = unpack_masks(masks, self.spec.mask_bits)
        observations = self._observations(fields, flat)
        actions, _ = self.policy.predict(observations, deterministic=self.greedy, action_masks=flat)
        return actions.reshape(len(masks), -1)

    def assess(self, fields: dict[str, np.ndarray], masks: np.ndarray) -> Assessment:
        import torch

        allowed = unpack_masks(masks, self.spec.mask_bits)
        seen, _ = self.policy.obs_to_tensor(self._observations(fields, allowed))
        with torch.no_grad():
            whole, values = (
                self.policy.get_distribution(seen, allowed),
                self.policy.predict_values(seen),
            )
        # Stock keeps a categorical for each component, and ours for dependent ones their logits.
        parts = getattr(whole, "distributions", None) or [getattr(whole, "distribution", whole)]
        logits = torch.cat([part.logits for part in parts], dim=1).numpy(force=True)
        return np.where(allowed, logits, -np.inf), values.numpy().ravel()

    def _observations(self, fields: dict[str, np.ndarray], masks: np.ndarray) -> Any:
        space = self.policy.observation_space
        if self._takes_fields or isinstance(space, spaces.Box):
            return fields[OBSERVATION] if isinstance(space, spaces.Box) else fields
        rows = [
            self._translation.own_observation(self.spec, {n: fields[n][row] for n in fields}, mask)
            for row, mask in enumerate(masks)
        ]
        room: Any = create_empty_array(space, len(rows))
        return concatenate(space, rows, room)


def _load_policy(path: Path) -> Any:
    """The policy alone, since `MaskablePPO.load` would allocate a whole rollout as well."""
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.save_util import load_from_zip_file

    data, parameters, _ = load_from_zip_file(path, device="cpu")
    if not data or not issubclass(data["policy_class"], MaskableActorCriticPolicy):
        raise ValueError("it holds no policy that takes masks")
    own_spaces = data["observation_space"], data["action_space"]
    policy = data["policy_class"](*own_spaces, lambda _: 0.0, **data["policy_kwargs"])
    policy.load_state_dict(parameters["policy"])
    return policy
