"""The bot's policy where it does not learn."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np

from envs.agents.loading import PRETRAINED, load_agent
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.layouts import same_spaces
from envs.spec import OBSERVATION, unpack_masks
from harnesses.kinds import expand_home
from training.rounds.learner import Observation
from training.rounds.store import Progress
from training.tank_bot.layouts import BATTLE, layout_of, newest_save


class FixedPolicy:
    """It stands in for a `RoundLearner`, samples as that does, and takes no lock."""

    def __init__(self, save_dir: str, init_from: str | None, seed: int) -> None:
        self.origin = init_from or PRETRAINED
        self.progress = Progress(0, 0, 0)
        if found := newest_save(save_dir):
            self.origin, self.progress = str(found[0]), found[1].progress
        elif init_from and (found := newest_save(init_from)):
            self.origin = str(found[0])
        elif not init_from and any(expand_home(save_dir).glob("[!.]*")):
            raise SparringError(
                f"{save_dir} is no bot's folder, or its weights are damaged. To play a run, an "
                "export or pretrained, pass it as --init-from."
            )
        bot = load_agent(self.origin, env=BATTLE.env_id, greedy=False, seed=seed)
        if not isinstance(bot, ExportBot):
            raise SparringError(
                f"{self.origin} has no weights. Use pretrained, a run or an export."
            )
        if not same_spaces(bot.policy.spec, layout_of(bot.policy.spec).spec):
            raise SparringError(f"{self.origin} is no Tank Royale policy. Use one, or pretrained.")
        self._bot, self.policy = bot, bot.policy

    def act(self, observation: Observation, mask: np.ndarray) -> np.ndarray:
        legal = unpack_masks(mask, self.policy.spec.mask_bits)
        return np.asarray(self._bot(observation[OBSERVATION], legal))

    def pay(self, reward: float) -> None:
        pass

    def end_round(self, figures: Mapping[str, float], cut_short_at: Observation | None) -> None:
        self.progress = replace(self.progress, rounds=self.progress.rounds + 1)
        self._bot.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass
