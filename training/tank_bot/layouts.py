"""Which env's observations and actions the bot plays on: that of its weights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from _sparring_native import tank as native

from envs.agents.exported import ExportedPolicy
from envs.agents.loading import load_agent
from envs.agents.policies import ExportBot
from envs.layouts import same_spaces
from envs.spec import Spec
from envs.stored import Damaged
from envs.tank import schema
from harnesses.kinds import expand_home
from training.rounds import store
from training.runs.atomic import standing


@dataclass(frozen=True)
class Layout:
    env_id: str
    spec: Spec
    #: The engine's class that sees and acts for it.
    seat: Any
    reward: Mapping[str, float]
    default_turns: int
    #: Where learning between rounds differs from `RoundSettings`.
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def reward_weights(self) -> np.ndarray:
        return np.array([self.reward[term] for term in self.spec.reward_terms])

    def turns_per_step(self, options: Mapping[str, Any]) -> int:
        return schema.read_turns_per_step(options.get("turns_per_step", self.default_turns))


ROUND = Layout(
    "tank/Duel-v0",
    schema.seat_spec(),
    native.LiveSeat,
    schema.REWARD_WEIGHTS,
    schema.TURNS_PER_STEP,
)
BATTLE = Layout(
    "tank/Duel-v1",
    schema.battle_spec(),
    native.LiveDuelist,
    schema.BATTLE_REWARD_WEIGHTS,
    schema.BATTLE_TURNS_PER_STEP,
    # One round is mostly luck, so trained weights must move slowly.
    {"lr": 1e-5, "ppo_ent_coef": 0.0, "gae_gamma": 0.998},
)
#: At that rate, random weights learn next to nothing in hundreds of rounds.
BATTLE_FROM_SCRATCH = replace(BATTLE, settings=BATTLE.settings | {"lr": 3e-4})


def layout_of(spec: Spec) -> Layout:
    """Weights that fit neither are refused later, by name."""
    return ROUND if same_spaces(spec, ROUND.spec) else BATTLE


def newest_save(folder: str) -> tuple[Path, store.Saved] | None:
    """The newest sound weights of a bot's folder. Nothing in it is changed."""
    for name in (store.LATEST, *store.CHECKPOINTS):
        if (path := standing(expand_home(folder) / name)).exists():
            try:
                return path, store.read(path)
            except Damaged:
                continue
    return None


def find_layout(save_dir: str | None, init_from: str | None) -> Layout:
    """That of the folder's weights, or else of those to start from, or else the newest."""
    for folder in filter(None, (save_dir, init_from)):
        if found := newest_save(folder):
            layout = layout_of(ExportedPolicy(found[1].model.export, folder).spec)
            is_new = layout is BATTLE and folder == save_dir and found[1].from_scratch
            return BATTLE_FROM_SCRATCH if is_new else layout
    if init_from is None:
        return BATTLE_FROM_SCRATCH
    if Path(init_from).suffix.lower() == ".zip":
        return BATTLE
    bot = load_agent(init_from, env=BATTLE.env_id)
    return layout_of(bot.policy.spec) if isinstance(bot, ExportBot) else BATTLE
