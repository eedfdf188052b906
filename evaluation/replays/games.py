"""Sets up one game: opens any kind of env with all its seats, and loads a player for each."""

from __future__ import annotations

import contextlib
import inspect
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from envs.adapters.batch import PythonBatch, build_env
from envs.adapters.games import adapt
from envs.agents.bots import RANDOM, Bot, FunctionBot
from envs.agents.loading import (
    PRETRAINED,
    as_agent,
    is_name,
    options_for,
    pretrained_folder,
)
from envs.agents.mix import SELF, read_mix
from envs.agents.names import agent_file
from envs.agents.policies import ExportBot
from envs.agents.protocol import Agent, name_of
from envs.batch import Batch
from envs.errors import SparringError, whole_number
from envs.game import Play
from envs.registry import check_trusted, find_game, game_of, is_native, make_batch
from envs.sources import python_batch, takes_render_mode
from envs.spec import ACTION_MASK, OBSERVATION
from envs.translation import pettingzoo_mask
from envs.views.multi_agent import Table
from envs.views.single import SingleEnv
from envs.wrappers import Autoplay, without_waits
from evaluation.report import load_if_path, opponent_for

#: A replay is for sharing, so it names a model by the end of its path alone.
SHOWN_FOLDERS = 3


@dataclass(frozen=True)
class OpenEnv:
    #: With one slot, and no waits.
    batch: Batch
    #: One of our ids, or what a user's env is called.
    name: str
    #: The id, or else the env itself.
    source: Any
    #: What the batch was made with, where `name` is our id.
    options: Mapping[str, Any] | None = None
    #: Whether the user gave one of our PettingZoo envs, whose observations hold their masks.
    is_pettingzoo: bool = False

    @cached_property
    def play(self) -> Play:
        return game.play() if (game := game_of(self.source)) else Play()


@contextlib.contextmanager
def open_env(
    env: Any, options: Mapping[str, Any], players: Sequence[Any] = ()
) -> Iterator[OpenEnv]:
    """`env` is an id, an env or a function that builds one.

    One of our envs is made again from its id and options, so the user's own is left as it is. Any
    other env is played itself, and stays open.
    """
    check_trusted(options)
    with contextlib.ExitStack() as stack:
        if callable(env) and not _is_env(env):
            env, options = _built(env, dict(options), stack)
        made_from, is_pettingzoo = _origin(env)
        if made_from is None:
            yield _users_env(env, dict(options), stack)
            return
        env_id, chosen = made_from[0], {**made_from[1], **options}
        for player in players:
            chosen = options_for(player, env_id, chosen)
        find_game(env_id).check_names(chosen)
        batch = stack.enter_context(make_batch(env_id, 1, **chosen))
        yield OpenEnv(without_waits(batch), env_id, env_id, chosen, is_pettingzoo)


def _is_env(env: object) -> bool:
    return isinstance(env, gym.Env | AECEnv | ParallelEnv)


def _built(build: Any, options: dict[str, Any], stack: contextlib.ExitStack) -> tuple[Any, Any]:
    """The env, and the options that are not its builder's."""
    ours = {name: options.pop(name) for name in ["max_decisions"] if name in options}
    env = build_env(partial(build, **options))
    if takes_render_mode(build) and "render_mode" not in options and (mode := _best_mode(env)):
        env.close()
        try:
            env = build_env(partial(build, **options, render_mode=mode))
        # It may pass its `**kwargs` on to something that refuses this one.
        except (SparringError, TypeError):
            env = build_env(partial(build, **options))
    if not _is_env(env):
        adapt(env)
    stack.callback(env.close)
    return env, ours


def _origin(env: Any) -> tuple[tuple[str, Mapping[str, Any]] | None, bool]:
    if is_native(env):
        return (env, {}), False
    batch = _batch_under(env)
    return batch.made_from if batch else None, isinstance(env, Table)


def _batch_under(env: Any) -> Batch | None:
    """With all its seats, where `env` is one of our views."""
    # A Gymnasium wrapper knows one seat only, but a PettingZoo wrapper is part of the game.
    view = env.unwrapped if isinstance(env, gym.Env) else env
    if not isinstance(view, SingleEnv | Table):
        return None
    batch = view.batch
    while isinstance(batch, Autoplay) and batch.made_from is None:
        batch = batch.inner
    return batch


def _users_env(env: Any, options: dict[str, Any], stack: contextlib.ExitStack) -> OpenEnv:
    if isinstance(env, str):
        mode = _best_mode(_registered_class(env))
        options = {"render_mode": mode, **options} if mode else options
        return OpenEnv(stack.enter_context(python_batch(env, 1, 0, options)), env, env)
    if not _is_env(env):
        raise SparringError(
            f"The env is a {type(env).__name__}. Pass an env id, a Gymnasium or PettingZoo env, or "
            "a function that builds one."
        )
    if unusable := options.keys() - {"max_decisions"}:
        raise SparringError(f"The env is already made, so {min(unusable)} cannot be set on it.")
    if batch := _batch_under(env):
        return OpenEnv(without_waits(batch), getattr(batch, "name", type(batch).__name__), env)
    batch = python_batch(lambda: env, 1, 0, options)
    assert isinstance(batch, PythonBatch)
    return OpenEnv(batch, batch.name, env)


def _registered_class(env_id: str) -> Any:
    with contextlib.suppress(Exception):  # Making it will say what is wrong.
        maker = gym.registry[env_id].entry_point
        return gym.envs.registration.load_env_creator(maker) if isinstance(maker, str) else maker
    return None


def _best_mode(env: Any) -> str | None:
    """Of the render modes that an env, or its class, declares."""
    modes = (getattr(env, "metadata", None) or {}).get("render_modes") or ()
    return next((mode for mode in ("rgb_array", "ansi") if mode in modes), None)


def own_options(env: Any, agent: Any) -> dict[str, Any]:
    """The options that a model was trained with, if `env` is the id that it was trained on.

    For a model of an env with no id, they are those that the builder `env` leaves open.
    """
    if _is_env(env) or not (isinstance(env, str) or callable(env)):
        return {}
    model = load_if_path(agent, greedy=True)
    if not isinstance(model, Bot) or model.load_for:
        return {}
    if isinstance(env, str):
        return dict(model.env_options) if model.env_id == env else {}
    options = model.env_options if model.env_id is None else {}
    return {name: value for name, value in options.items() if _leaves_open(env, name)}


def _leaves_open(build: Any, option: str) -> bool:
    try:
        inspect.signature(build).bind_partial(**{option: None})
    except (TypeError, ValueError):
        return option == "max_decisions"
    return not (isinstance(build, partial) and option in build.keywords)


class Player(NamedTuple):
    name: str
    agent: Agent


def load_player(env: OpenEnv, source: Any, greedy: bool, seed: int) -> Player:
    """Of a mix such as `starter:1,random:0.5`, the seed draws one member."""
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
        name = PRETRAINED if path == pretrained_folder(env.name) else name
    if isinstance(agent, FunctionBot) and env.options is not None:
        agent = _with_masks(agent, env)
    return Player(name, agent)


def fill_seats(
    env: OpenEnv, player: Player, seat: int, opponent: Any, greedy: bool, seed: int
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
    other = load_player(env, opponent, greedy, seed)
    return [player if each == seat else other for each in range(seats)]


def _with_masks(bot: FunctionBot, env: OpenEnv) -> Agent:
    """The mask goes in the observation for a PettingZoo env, or a function of one argument."""
    if bot.takes_mask and not env.is_pettingzoo:
        return bot

    def play(observation: Any, mask: np.ndarray) -> Any:
        own = pettingzoo_mask(env.batch.spec, mask)
        return bot({OBSERVATION: observation, ACTION_MASK: own}, mask)

    play.__name__ = bot.name
    return FunctionBot(play)
