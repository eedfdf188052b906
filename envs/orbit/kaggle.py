"""Lets Kaggle's agent files play in our env, and our agents play in Kaggle's engine."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from envs.agents.bots import Bot, BuiltInBot, RandomBot
from envs.agents.exported import ExportedPolicy, describe_spaces
from envs.agents.loading import load_agent
from envs.agents.policies import ExportBot
from envs.agents.protocol import Agent, choose_actions, name_of
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch, Wrapper
from envs.buffers import Buffers
from envs.errors import SparringError, one_line
from envs.extras import install_command
from envs.masks import is_legal
from envs.orbit.batch import OrbitBatch
from envs.orbit.deployed.player import BuiltInPlayer, Player, PolicyPlayer
from envs.orbit.deployed.session import Session
from envs.registry import make_batch
from envs.spec import OBSERVATION, pack_masks
from envs.wrappers import Autoplay
from harnesses.kaggle import engine

DUEL, FOUR_PLAYER = "orbit/Duel-v0", "orbit/FourPlayer-v0"


def require_engine() -> None:
    try:
        engine.rules()
    except ImportError as error:
        commands = "; ".join(install_command(*words) for words in engine.INSTALLS)
        raise SparringError(
            f"Kaggle's engine cannot be imported ({one_line(error)}). Run: {commands}"
        ) from None


def _layers(batch: Batch) -> list[Batch]:
    return [batch, *_layers(batch.inner)] if isinstance(batch, Wrapper) else [batch]


def games_of(batch: Batch, agent: str) -> OrbitBatch:
    """The batch under all wrappers. It raises if that is of another game."""
    if not isinstance(games := _layers(batch)[-1], OrbitBatch):
        raise SparringError(f"{agent} plays only Orbit Wars. Use {DUEL} or {FOUR_PLAYER}.")
    return games


def unwrapped(batch: Batch, slots: np.ndarray, seats: np.ndarray) -> tuple[OrbitBatch, np.ndarray]:
    """The batch under all wrappers, and the seats in it that these stand for."""
    while isinstance(batch, Wrapper):
        seats = batch.seats[slots, seats] if isinstance(batch, Autoplay) else seats
        batch = batch.inner
    assert isinstance(batch, OrbitBatch)
    return batch, seats


def has_own_actions(batch: Batch) -> bool:
    """Whether no `action_processor` has replaced the env's actions."""
    return batch.spec.action_space is _layers(batch)[-1].spec.action_space


def kaggle_agent(agent: Agent, seed: int | None = None) -> Callable[..., Any]:
    """What `bot.to_kaggle_agent()` returns. `seed` is for an agent that makes random choices."""
    seed = secrets.randbits(64) if seed is None else seed
    if isinstance(agent, BuiltInBot | RandomBot) and agent.name in _duel().agents:
        return BuiltInPlayer(Session(seed=seed), agent.name)
    if not (isinstance(agent, ExportBot) and agent.env_id):
        return AgentPlayer(agent, seed)
    check_policy(agent.policy, agent.name)
    networks = dict.fromkeys((2, 4), agent.policy.model)
    return PolicyPlayer(Session(), networks, None if agent.greedy else np.random.default_rng(seed))


class AgentPlayer(Player):
    """Any agent that chooses from the env's observation and mask, such as a user's function."""

    def __init__(self, agent: Agent, seed: int) -> None:
        super().__init__(Session())
        self._agent, self._position = agent, _Position()
        if isinstance(agent, Bot):
            agent.check(self._position)
        self._streams = Streams(1, 1, Purpose.AGENT)
        self._streams.seed(np.ones(1, np.bool_), np.array([seed], np.uint64))

    def move(self, choices: int, observation: Mapping[str, Any]) -> Any:
        spec, out = self._position.spec, self._position.buffers
        out.observations[OBSERVATION][0, 0], legal = self.session.observe()
        out.masks[0, 0] = pack_masks(np.isin(np.arange(spec.mask_bits), legal))
        acting = np.ones((1, 1), np.bool_)
        (action,) = choose_actions(self._agent, self._position, acting, self._streams)
        if not is_legal(spec, out.masks[0], action)[0]:
            raise SparringError(
                f"At step {observation['step']}, {name_of(self._agent)} chose an illegal action. "
                "It must follow its mask."
            )
        return self.session.decode(action[0])


class _Position(Batch):
    """One seat's view of a game that another engine plays."""

    def __init__(self) -> None:
        self.spec, self.slots = replace(_duel().spec, seats=1, hand_overs=0), 1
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
    """Raises unless the policy has the C library's observation and actions. Either id will do."""
    trained_on, spec = policy.meta["env_id"], _duel().spec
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
def _duel() -> Batch:
    """Only its spec and its agents' names are used."""
    return make_batch(DUEL, 1)
