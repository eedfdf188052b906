"""Sets up one game: opens any kind of env with all its seats, and loads a player for each."""

from __future__ import annotations

import contextlib
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv

from envs.adapters.batch import build_env
from envs.adapters.games import adapt
from envs.agents.bots import RANDOM, FunctionBot
from envs.agents.loading import (
    PRETRAINED,
    as_agent,
    is_name,
    options_for,
    pretrained_folder,
    variant_of,
)
from envs.agents.mix import SELF, read_mix
from envs.agents.names import agent_file
from envs.agents.policies import ExportBot
from envs.agents.protocol import Agent, name_of
from envs.batch import Batch
from envs.errors import SparringError, whole_number
from envs.game import Play
from envs.registry import check_trusted, game_of, is_native
from envs.sources import open_all_seats, takes_render_mode
from envs.spec import ACTION_MASK, OBSERVATION
from envs.story import Teller
from envs.translation import pettingzoo_mask
from envs.views.multi_agent import Table
from envs.views.single import SingleEnv
from envs.wrappers import Autoplay, without_waits
from evaluation.report import opponent_for

#: A replay is for sharing, so it names a model by the end of its path alone.
SHOWN_FOLDERS = 3
ENV_TYPES = (gym.Env, VectorEnv, AECEnv, ParallelEnv)


@dataclass(frozen=True)
class OpenEnv:
    #: It has one slot and every seat, and never leaves its slot waiting.
    batch: Batch
    #: One of our ids, or what a user's env is called.
    name: str
    #: The id, or else the env itself.
    source: Any
    #: The options that the batch was made with, or None if `name` is not one of our ids.
    options: Mapping[str, Any] | None = None
    #: Whether the user gave one of our PettingZoo envs, whose observations hold their masks.
    is_pettingzoo: bool = False


def play_of(env: object) -> Play:
    return game.play() if (game := game_of(env)) else Play()


def teller_of(env: OpenEnv) -> type[Teller]:
    """A user's own wrappers may change one of our games, so only an id has the game's teller."""
    return game.teller() if env.options is not None and (game := game_of(env.name)) else Teller


@contextlib.contextmanager
def open_env(
    env: Any, options: Mapping[str, Any], players: Sequence[Any] = ()
) -> Iterator[OpenEnv]:
    """`env` is an id, an env or a function that builds one.

    One of our envs is made again from its id and options, so the user's own is left as it is. Any
    other env is played itself, and stays open.
    """
    check_trusted(options)
    options = dict(options)
    with contextlib.ExitStack() as stack:
        if callable(env) and not isinstance(env, ENV_TYPES):
            keywords = {name: options.pop(name) for name in [*options] if name != "max_decisions"}
            env = stack.enter_context(contextlib.closing(_build(env, keywords)))
        inner, is_pettingzoo = _batch_under(env), isinstance(env, Table)
        if inner and inner.made_from:
            env, options = inner.made_from[0], {**inner.made_from[1], **options}
        if not isinstance(env, str):
            yield _open_object(env, options)
            return
        for player in players:
            options = options_for(player, env, options)
        if not is_native(env) and (mode := _best_mode(_registered_class(env))):
            options.setdefault("render_mode", mode)
        batch = without_waits(stack.enter_context(open_all_seats(env, 1, options)))
        yield OpenEnv(batch, env, env, options if is_native(env) else None, is_pettingzoo)


def _build(builder: Any, keywords: Mapping[str, Any]) -> Any:
    """The builder's env, in a mode in which it draws itself if it has one."""
    build = partial(builder, **keywords)
    env = build_env(build)
    if takes_render_mode(builder) and "render_mode" not in keywords and (mode := _best_mode(env)):
        env.close()
        try:
            env = build_env(partial(build, render_mode=mode))
        # It may pass its `**kwargs` on to something that refuses this one.
        except (SparringError, TypeError):
            env = build_env(build)
    if not isinstance(env, ENV_TYPES):
        adapt(env)  # It raises the error for a builder that returns something else.
    return env


def _batch_under(env: Any) -> Batch | None:
    """If `env` is one of our views: the batch that holds its game, with all its seats."""
    # A Gymnasium wrapper knows one seat only, but a PettingZoo wrapper is part of the game.
    view = env.unwrapped if isinstance(env, gym.Env) else env
    if not isinstance(view, SingleEnv | Table):
        return None
    batch = view.batch
    while isinstance(batch, Autoplay) and batch.made_from is None:
        batch = batch.inner
    return batch


def _open_object(env: Any, options: Mapping[str, Any]) -> OpenEnv:
    """For an env that the user has made already. Nothing here closes it."""
    if not isinstance(env, ENV_TYPES):
        raise SparringError(
            f"The env is a {type(env).__name__}. Pass an env id, a Gymnasium or PettingZoo env, or "
            "a function that builds one."
        )
    if unusable := options.keys() - {"max_decisions"}:
        raise SparringError(f"The env is already made, so {min(unusable)} cannot be set on it.")
    batch = _batch_under(env) or open_all_seats(lambda: env, 1, options)
    return OpenEnv(without_waits(batch), getattr(batch, "name", type(batch).__name__), env)


def _registered_class(env_id: str) -> Any:
    with contextlib.suppress(Exception):  # Making it will say what is wrong.
        maker = gym.registry[env_id].entry_point
        return gym.envs.registration.load_env_creator(maker) if isinstance(maker, str) else maker
    return None


def _best_mode(env: Any) -> str | None:
    """The best for a replay of the render modes that an env, or its class, declares."""
    modes = (getattr(env, "metadata", None) or {}).get("render_modes") or ()
    return next((mode for mode in ("rgb_array", "ansi") if mode in modes), None)


class Player(NamedTuple):
    name: str
    agent: Agent


def load_player(env: OpenEnv, source: Any, greedy: bool | None, seed: int) -> Player:
    """If `source` is a mix such as `starter:1,random:0.5`, the seed draws one member."""
    if isinstance(source, str):
        members, weights = zip(*read_mix(source), strict=True)
        if SELF in members:
            raise SparringError("Only training has the opponent self. Name the same agent twice.")
        (source,) = random.Random(str(seed)).choices(members, weights)
    agent = as_agent(source, env.batch, env.source, greedy)
    name = name_of(source if isinstance(source, str | os.PathLike) else agent)
    if (isinstance(agent, ExportBot) and not is_name(name)) or agent_file(name):
        path = Path(name)
        name = Path(*path.parts[bool(path.anchor) :][-SHOWN_FOLDERS:]).as_posix()
        name = PRETRAINED if path == pretrained_folder(env.name, variant_of(env.batch)) else name
    if isinstance(agent, FunctionBot) and env.options is not None:
        agent = _with_masks(agent, env)
    return Player(name, agent)


def fill_seats(
    env: OpenEnv, player: Player, seat: int, opponent: Any, greedy: bool | None, seed: int
) -> list[Player]:
    """`player` in `seat`, and in all the others `opponent`, or the one that `evaluate` picks."""
    seats = env.batch.spec.seats
    whole_number("seat", seat, 0, seats - 1)
    if seats == 1:
        if opponent not in (None, RANDOM):
            raise SparringError("This env has one seat, so no opponent can play. Leave it out.")
        return [player]
    if opponent is None:
        opponent = opponent_for(player.agent, env.batch, env.source)
    other = player if opponent == SELF else load_player(env, opponent, greedy, seed)
    return [player if each == seat else other for each in range(seats)]


def _with_masks(bot: FunctionBot, env: OpenEnv) -> Agent:
    """Puts the mask in the observation, for a PettingZoo env or a function of one argument."""
    if bot.takes_mask and not env.is_pettingzoo:
        return bot

    def play(observation: Any, mask: np.ndarray) -> Any:
        own = pettingzoo_mask(env.batch.spec, mask)
        return bot({OBSERVATION: observation, ACTION_MASK: own}, mask)

    play.__name__ = bot.name
    return FunctionBot(play)
