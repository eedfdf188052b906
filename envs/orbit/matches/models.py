"""Our own bots as Kaggle agents."""

from __future__ import annotations

import secrets
from functools import cache

import numpy as np

from envs.agents.bots import Bot, BuiltInBot, RandomBot
from envs.agents.exported import ExportedPolicy, describe_spaces
from envs.agents.loading import load_agent
from envs.agents.policies import ExportBot
from envs.errors import SparringError
from envs.orbit.deployed.network import Network
from envs.orbit.deployed.player import BuiltInPlayer, Player, PolicyPlayer
from envs.orbit.deployed.session import Session
from envs.registry import make_batch
from envs.spec import Spec

DUEL, FOUR_PLAYER = "orbit/Duel-v0", "orbit/FourPlayer-v0"


def kaggle_agent(bot: Bot, seed: int | None = None) -> Player:
    """What `bot.to_kaggle_agent()` returns. `seed` is for a bot that makes random choices."""
    seed = secrets.randbits(64) if seed is None else seed
    if isinstance(bot, BuiltInBot | RandomBot) and bot.name in _env()[1]:
        return BuiltInPlayer(Session(seed=seed), bot.name)
    if not isinstance(bot, ExportBot):
        raise SparringError(
            f"{bot.name} cannot play in Kaggle's engine. Use a built-in agent of {DUEL}, or a "
            "run's folder in place of a .zip."
        )
    check_policy(bot.policy, bot.name)
    networks = dict.fromkeys((2, 4), Network(bot.policy.files))
    return PolicyPlayer(Session(), networks, None if bot.greedy else np.random.default_rng(seed))


def load_policy(run: str, env_id: str) -> ExportedPolicy:
    # Checked first, since loading a zip would run its pickles.
    bot = None if run.lower().endswith(".zip") else load_agent(run, env=env_id)
    if not isinstance(bot, ExportBot):
        raise SparringError(f"{run} holds no export. Pass a run's folder, or pretrained.")
    check_policy(bot.policy, run)
    return bot.policy


def check_policy(policy: ExportedPolicy, name: str) -> None:
    """Raises unless it sees and acts as the C library does. A policy of either id will do."""
    trained_on, spec = policy.meta["env_id"], _env()[0]
    if trained_on not in (DUEL, FOUR_PLAYER):
        raise SparringError(
            f"{name} was trained on {trained_on or 'an env of your own'}, and Kaggle's game needs "
            f"a model of {DUEL} or {FOUR_PLAYER}. Train one of those."
        )
    if describe_spaces(policy.spec) != describe_spaces(spec):
        raise SparringError(
            f"{name} takes {policy.spec.describe_observation()} from its {trained_on}, and "
            f"Kaggle's player gives it {DUEL}'s own {spec.describe_observation()} and actions. "
            "Train it with this version of Sparring, and with no processor of your own."
        )


@cache
def _env() -> tuple[Spec, tuple[str, ...]]:
    with make_batch(DUEL, 1) as batch:
        return batch.spec, batch.agents
