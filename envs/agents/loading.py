"""From a name or a path to an agent."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym

from envs.agents.bots import (
    NOOP,
    RANDOM,
    Bot,
    BuiltInBot,
    FunctionBot,
    NoopBot,
    RandomBot,
    Script,
    ScriptBot,
)
from envs.agents.export_files import exports_in, holds_export, load_best
from envs.agents.names import Maker, make_agent, split_name, takes_no_options
from envs.agents.places import locate_checked
from envs.agents.policies import ExportBot
from envs.agents.protocol import Agent
from envs.agents.search import SearchBot
from envs.agents.zipped import ZipBot
from envs.batch import SEARCH, Batch
from envs.errors import SparringError, unknown
from envs.extras import MissingExtra
from envs.matches import agent_file
from envs.registry import DEFAULT_ENV, ENTRIES, check_version, make_batch, optional_module

PRETRAINED = "pretrained"

AgentSource = str | os.PathLike[str] | Agent | Script | Callable[..., Any]


def load_agent(
    agent: str | os.PathLike[str],
    *,
    greedy: bool = True,
    env: str | gym.Env | None = None,
    seed: int | None = None,
) -> Bot:
    """An agent that the arena can play, and that can be called as `bot(observation, mask=None)`.

    Args:
        agent: `random`, `pretrained`, an env's built-in agent such as `heuristic`, or the path of
            a run, a checkpoint, an export or an SB3 `.zip`. Only a `.zip` can run code. A name
            may carry options: `search+budget=200`.
        greedy: Whether a model plays its likeliest action, or samples one.
        env: An env id, or the Gymnasium env that the bot will be called on. A built-in agent needs
            the env, and any other takes its masks from it.
        seed: For the actions that a call samples.
    """
    if not isinstance(env, str | gym.Env | None):
        raise SparringError(f"env is a {type(env).__name__}. Pass an env id or a Gymnasium env.")
    if isinstance(env, gym.Env):
        batch = getattr(env.unwrapped, "batch", None)
        batch = batch if isinstance(batch, Batch) else None
        env_id = env.spec.id if env.spec else ""
        bot = _load(agent, env_id, lambda: batch.agents if batch else (), greedy, seed)
        check_version(bot.name, bot.env_id, env_id)
        if batch:
            bot.check(batch)
        bot.env = env
        return bot
    if env is not None and env not in ENTRIES and env not in gym.registry:
        raise unknown("env id", env, [*ENTRIES, *gym.registry])
    bot = _load(agent, env or DEFAULT_ENV, lambda: _built_in_names(env), greedy, seed)
    check_version(bot.name, bot.env_id, env)
    if env is None and is_name(agent):
        bot.load_for = partial(_load_for, agent, greedy, seed)
    return bot


def _load_for(agent: str | os.PathLike[str], greedy: bool, seed: int | None, env_id: str) -> Bot:
    return load_agent(agent, greedy=greedy, env=env_id, seed=seed)


def as_agent(agent: AgentSource, batch: Batch, source: object, greedy: bool) -> Agent:
    """Whatever a user gave as an agent, checked against the batch that was opened on `source`."""
    if isinstance(agent, str | os.PathLike):
        env_id = source if isinstance(source, str) else ""
        agent = _load(agent, env_id, lambda: batch.agents, greedy, None)
    if isinstance(agent, Bot):
        check_version(agent.name, agent.env_id, source)
        try:
            agent.check(batch)
        except SparringError as error:
            if isinstance(source, str) and agent.env_id not in (None, source):
                raise SparringError(f"{source} needs another model. {error}") from None
            raise
    if isinstance(agent, type):
        raise SparringError(f"The agent is a class, and not an instance. Pass {agent.__name__}().")
    if isinstance(agent, Agent):
        return agent
    if callable(agent):
        return FunctionBot(agent)
    if isinstance(agent, Script):
        return ScriptBot(agent)
    raise SparringError(
        f"{agent!r} is not an agent. Pass a name, a path or a function (observation, mask)."
    )


def options_for(agent: AgentSource, source: object, options: Mapping[str, Any]) -> dict[str, Any]:
    """The env's `options`, under those that `agent` needs."""
    named = isinstance(agent, str) and isinstance(source, str) and is_name(agent)
    if named and split_name(str(agent))[0] in _makers(str(source)):
        agent = _load(str(agent), str(source), tuple, True, None)
    return {**options, **(agent.needs_options if isinstance(agent, Bot) else {})}


def pretrained_folder(env_id: str) -> Path | None:
    if env_id not in ENTRIES:
        return None
    folder = Path(__file__).parent.parent / ENTRIES[env_id].game / ENTRIES[env_id].pretrained
    return folder if holds_export(folder) else None


def is_name(agent: str | os.PathLike[str]) -> bool:
    """Whether `agent` is a name and not a path. A folder with a name's spelling is `./name`."""
    if not isinstance(agent, str) or not split_name(agent)[0].replace("-", "_").isidentifier():
        return False
    return agent in (RANDOM, PRETRAINED) or not exports_in(locate_checked(agent))


def _load(
    agent: str | os.PathLike[str],
    env_id: str,
    built_in: Callable[[], tuple[str, ...]],
    greedy: bool,
    seed: int | None,
) -> Bot:
    if not isinstance(agent, str | os.PathLike) or agent == "":
        raise SparringError(f"{agent!r} is not an agent. Pass a name such as random, or a path.")
    if not is_name(agent):
        return _load_path(locate_checked(agent), greedy, seed)
    if agent == RANDOM:
        return RandomBot(seed)
    name, options = split_name(str(agent))
    makers = _makers(env_id)
    if options and name == SEARCH and name not in makers and name in built_in():
        return _budgeted_search(str(agent), env_id)
    if name in makers:
        bot = make_agent(makers[name], name, env_id, options)
        bot.name, bot.remake = str(agent), partial(_load, agent, env_id, tuple, greedy, seed)
        return bot
    if options and name in (RANDOM, PRETRAINED, *built_in()):
        raise takes_no_options(name)
    if agent == PRETRAINED:
        if folder := pretrained_folder(env_id):
            return _load_path(folder, greedy, seed)
        raise SparringError(
            f"{env_id or 'This env'} has no pretrained policy. Train one, and pass its folder."
        )
    if agent in (names := built_in()):
        return BuiltInBot(str(agent))
    if env_id not in ENTRIES:
        names = (*names, NOOP)
        if agent == NOOP:
            return NoopBot()
    if (path := locate_checked(agent)).exists():
        return _load_path(path, greedy, seed)
    error = unknown("agent", name, dict.fromkeys((RANDOM, *names, *makers, PRETRAINED)))
    raise SparringError(f"{error} No folder has that name either.")


def _budgeted_search(agent: str, env_id: str) -> Bot:
    bot = make_agent(SearchBot, SEARCH, env_id, split_name(agent)[1])
    bot.name = agent
    return bot


def _makers(env_id: str) -> Mapping[str, Maker]:
    """The agents that the env's game makes in Python."""
    module = optional_module(env_id, "agents")
    return module.AGENTS if module else {}


def _built_in_names(env_id: str | None) -> tuple[str, ...]:
    names: list[str] = []
    for known, entry in ENTRIES.items():
        # An env that runs a user's command has no agents of its own, so it is not started to ask.
        if env_id == known or (env_id is None and not entry.code_options):
            try:
                with make_batch(known, 1) as batch:
                    names += batch.agents
            except MissingExtra:
                if env_id is not None:
                    raise
    return tuple(names)


def _load_path(path: Path, greedy: bool, seed: int | None) -> Bot:
    if not path.exists():
        raise SparringError(f"There is no model at {path}. Check the path, or train one first.")
    if path.is_file() and path.suffix.lower() == ".zip":
        return ZipBot(path, greedy, seed)
    if bot := load_best(path, lambda folder: ExportBot(folder, greedy, seed)):
        return bot
    if agent_file(path):
        raise SparringError(
            f"{path} is a Kaggle agent, which plays only whole matches. Pass it to "
            "evaluation.evaluate or evaluation.tournament, or pass a run's folder here."
        )
    raise SparringError(
        f"{path} holds no model. Pass a run that has a checkpoint, one checkpoint, an export or "
        "an SB3 .zip."
    )
