"""Our agents as the functions that Kaggle's engine calls."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from envs.agents.bots import Bot, BuiltInBot, RandomBot
from envs.agents.exported import ExportedPolicy
from envs.agents.loading import find_pretrained, load_agent
from envs.agents.policies import ExportBot
from envs.agents.protocol import Agent, choose_actions, name_of
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.masks import is_legal
from envs.orbit import ENV_IDS, SHORTLIST_IDS
from envs.orbit.deployed.player import BuiltInPlayer, Player, PolicyPlayer
from envs.orbit.deployed.session import Session
from envs.orbit.kaggle import DUEL, FOUR_PLAYER
from envs.orbit.schema import WIDE, schema_of
from envs.registry import make_batch
from envs.spec import OBSERVATION, Spec, pack_masks


def kaggle_agent(
    agent: Agent, seed: int | None = None, env_id: str | None = None
) -> Callable[..., Any]:
    """What `bot.to_kaggle_agent()` returns. `seed` is for an agent that makes random choices.

    `env_id` is that of the games that it will play, if that is known. A function sees its layout.
    """
    seed = secrets.randbits(64) if seed is None else seed
    if isinstance(agent, BuiltInBot | RandomBot) and agent.name in _blank(DUEL).agents:
        return BuiltInPlayer(Session(seed=seed), agent.name)
    if not (isinstance(agent, ExportBot) and agent.env_id):
        return AgentPlayer(agent, seed, env_id or SHORTLIST_IDS[2])
    check_policy(agent.policy, agent.name)
    policies = dict.fromkeys(ENV_IDS, agent.policy) if env_id else by_players(agent.policy)
    networks = {players: each.model for players, each in policies.items()}
    rng = None if agent.greedy else np.random.default_rng(seed)
    return PolicyPlayer(Session(wide=is_wide(agent.spec)), networks, rng)


def is_wide(spec: Spec) -> bool:
    return schema_of(spec) is WIDE


def by_players(policy: ExportedPolicy) -> dict[int, ExportedPolicy]:
    """Who plays games of each size. Either of the pretrained policies brings the other."""
    pair = _pretrained()
    is_pretrained = any(each.model.data == policy.model.data for each in pair.values())
    return pair if is_pretrained else dict.fromkeys(ENV_IDS, policy)


@cache
def _pretrained() -> dict[int, ExportedPolicy]:
    return {n: ExportedPolicy.load(find_pretrained(env_id, None)) for n, env_id in ENV_IDS.items()}


class AgentPlayer(Player):
    """Any agent that chooses from the env's observation and mask, such as a user's function."""

    def __init__(self, agent: Agent, seed: int, env_id: str) -> None:
        self._agent, self._position = agent, _Position(env_id)
        super().__init__(Session(wide=is_wide(self._position.spec)))
        if isinstance(agent, Bot):
            agent.check(self._position)
        self.streams = Streams(1, 1, Purpose.AGENT)
        self.streams.seed(np.ones(1, np.bool_), np.array([seed], np.uint64))

    def move(self, choices: int, observation: Mapping[str, Any]) -> Any:
        spec, out = self._position.spec, self._position.buffers
        out.observations[OBSERVATION][0, 0], legal = self.session.observe()
        out.masks[0, 0] = pack_masks(np.isin(np.arange(spec.mask_bits), legal))
        acting = np.ones((1, 1), np.bool_)
        if observation["step"] == 0:
            self.streams.begin(acting[0])
        (action,) = choose_actions(self._agent, self._position, acting, self.streams)
        if not is_legal(spec, out.masks[0], action)[0]:
            raise SparringError(
                f"At step {observation['step']}, {name_of(self._agent)} chose an illegal action. "
                "It must follow its mask."
            )
        return self.session.decode(action[0])


class _Position(Batch):
    """One seat's view of a game that another engine plays."""

    def __init__(self, env_id: str) -> None:
        self.spec, self.slots = replace(_blank(env_id).spec, seats=1, hand_overs=0), 1
        self.buffers = Buffers.allocate(self.spec, 1)

    def reset(self, *arguments: Any, **keywords: Any) -> None:
        raise SparringError("Kaggle's engine plays this game, so an agent cannot step it.")

    step = reset


def load_policy(run: str, env_id: str) -> ExportBot:
    bot = load_agent(run, env=env_id)
    if not isinstance(bot, ExportBot):
        raise SparringError(f"{run} holds no export. Pass a run's folder, or pretrained.")
    check_policy(bot.policy, run)
    return bot


def check_policy(policy: ExportedPolicy, name: str) -> None:
    """Raises unless the policy has a layout of the C library's. Any of our ids will do."""
    trained_on = policy.meta["env_id"]
    if trained_on not in (*ENV_IDS.values(), *SHORTLIST_IDS.values()):
        raise SparringError(
            f"{name} was trained on {trained_on or 'an env of your own'}, and Kaggle's game needs "
            f"a model of {DUEL} or {FOUR_PLAYER}. Train one of those."
        )
    if schema_of(policy.spec) is None:
        raise SparringError(
            f"{name} takes {policy.spec.describe_observation()} from its {trained_on}, and "
            f"Kaggle's player gives it that env's own "
            f"{_blank(trained_on).spec.describe_observation()} and actions. "
            "Train it with this version of Sparring, and with no processor of your own."
        )


@cache
def _blank(env_id: str) -> Batch:
    """Only its spec and its agents' names are used."""
    return make_batch(env_id, 1)
