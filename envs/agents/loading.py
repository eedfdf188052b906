"""From a name or a path to an agent."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from envs.agents.bots import (
    HEURISTIC,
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
from envs.agents.export_files import DOCUMENT_FILE, FORMAT, exports_in, holds_export, load_best
from envs.agents.names import (
    PRETRAINED,
    agent_file,
    has_agent_file,
    has_program,
    is_function,
    program_game,
    split_name,
    split_path,
)
from envs.agents.places import locate_checked
from envs.agents.policies import ExportBot
from envs.agents.programs import MAX_PROGRAM_SLOTS, GameProgram
from envs.agents.protocol import Agent
from envs.batch import SEARCH, Batch, View
from envs.checks import check_known
from envs.errors import SparringError, unknown
from envs.extras import MissingExtra
from envs.registry import DEFAULT_ENV, GAMES, check_version, code_options, game_of, make_batch

if TYPE_CHECKING:
    from envs.agents.search import TreeSearchBot

GAME_PACKAGES = Path(__file__).parent.parent

AgentSource = str | os.PathLike[str] | Agent | Script | Callable[..., Any]


def load_agent(
    agent: str | os.PathLike[str],
    *,
    greedy: bool | None = None,
    env: Any = None,
    seed: int | None = None,
    trust: bool = False,
) -> Bot:
    """An agent that the arena can play, and that can be called as `bot(observation, mask=None)`.

    Args:
        agent: `random`, `pretrained`, an env's built-in agent such as `heuristic`, or the path of
            a run, a checkpoint, an export, an SB3 `.zip`, a Kaggle agent file or a Tank Royale
            bot's folder, or `module:function`. A name may carry options: `search+budget=200`.
        greedy: Whether a model plays its likeliest action, or samples one. Unset, it samples only
            if self-play trained it to mix its actions.
        env: An env id, or the Gymnasium env that the bot will be called on. A built-in agent needs
            the env, and any other takes its masks from it. `search` also takes an AEC env.
        seed: For the actions that a call samples.
        trust: Lets a `.zip` run the code in it, which one with classes of its own needs.
    """
    is_turns = hasattr(type(env), "agent_iter") and split_name(str(agent))[0] == SEARCH
    if not (isinstance(env, str | gym.Env | None) or is_turns):
        raise SparringError(f"env is a {type(env).__name__}. Pass an env id or a Gymnasium env.")
    if isinstance(env, str) and env not in GAMES and env not in gym.registry:
        raise unknown("env id", env, [*GAMES, *gym.registry])
    if not isinstance(env, str | None):
        batch = env.unwrapped.batch if isinstance(env.unwrapped, View) else None
        env_id = env.spec.id if not is_turns and env.spec else ""
        if is_turns and batch and batch.made_from:
            env_id = batch.made_from[0]
        bot = _load(agent, env_id, batch, greedy, seed, trust)
        _check(bot, env_id, batch)
        bot.env = env
        return bot
    if env is None:
        env = _env_of_search(agent, trust)
    bot = _load(agent, env, None, greedy, seed, trust)
    _check(bot, env, None)
    if env is None and is_name(agent):
        bot.load_for = partial(_load, agent, greedy=greedy, seed=seed)
    return bot


def as_agent(agent: AgentSource, batch: Batch, source: object, greedy: bool | None) -> Agent:
    """Whatever a user gave as an agent, checked against the batch that was opened on `source`."""
    env_id = source if isinstance(source, str) else ""
    if isinstance(agent, str | os.PathLike):
        agent = _load(agent, env_id, batch, greedy, None)
    elif isinstance(agent, Bot) and agent.load_for and env_id in GAMES:
        is_default = (env_id, batch.spec.variant) == (DEFAULT_ENV, variant_in(DEFAULT_ENV, {}))
        agent = agent if is_default else agent.load_for(env_id, batch)
    if isinstance(agent, Bot):
        _check(agent, env_id, batch)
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


def _check(bot: Bot, env_id: str | None, batch: Batch | None) -> None:
    check_version(bot.name, bot.env_id, env_id)
    try:
        if batch is not None:
            bot.check(batch)
    except SparringError as error:
        if env_id and bot.env_id not in (None, env_id):
            raise SparringError(f"{env_id} needs another model. {error}") from None
        raise


def load_if_path(agent: AgentSource, greedy: bool | None = None) -> AgentSource:
    """Loads a model or an agent file, which may know its env. A name needs an env to be loaded."""
    if isinstance(agent, str | os.PathLike) and (agent_file(agent) or not is_name(agent)):
        return load_agent(agent, greedy=greedy)
    if isinstance(agent, str) and (env_id := _env_of_search(agent)) is not None:
        return _load(agent, env_id, None, greedy, None)
    return agent


def _env_of_search(agent: object, trust: bool = False) -> str | None:
    """For `search+policy=PATH`: that model's env, as `_load` takes it.

    It is None if that env's game makes a search of its own, which may be meant for another env.
    """
    name, options = split_name(agent) if isinstance(agent, str) else ("", {})
    if name != SEARCH or options.get("policy") is None or is_name(path := str(options["policy"])):
        return None
    if has_program(path):
        return None
    env_id = env_of_export(found := locate_checked(path))
    if env_id is None:  # It is a zip, or loading it will say what is wrong.
        env_id = _load_path(found, True, None, trust).env_id or ""
    return None if (game := game_of(env_id)) and SEARCH in game.agents() else env_id


def env_of_export(path: Path) -> str | None:
    """The env id of a run or an export, or "" if it has none, without loading its network."""
    with suppress(OSError, ValueError):
        document = load_best(path, lambda folder: FORMAT.read(folder / DOCUMENT_FILE))
        if document and isinstance(env_id := document.get("env_id") or "", str):
            return env_id
    return None


def options_for(agent: AgentSource, source: object, options: Mapping[str, Any]) -> dict[str, Any]:
    """The env's `options`, overridden by any that `agent` needs."""
    if isinstance(agent, str) and is_name(agent):
        agent = _game_agent(agent, source) or agent
    return {**options, **(agent.needs_options if isinstance(agent, Bot) else {})}


def slots_for(agents: Iterable[object], wanted: int) -> int:
    """`wanted`, or as many slots as these agents or mixes can play side by side."""
    is_capped = any(isinstance(each, GameProgram) or has_agent_file(each) for each in agents)
    return min(wanted, MAX_PROGRAM_SLOTS) if is_capped else wanted


def script_of(env: object, batch: Batch) -> str:
    """The game's own scripted agent, or `random` where it has none."""
    script = game.script if (game := game_of(env)) else HEURISTIC
    return script if script in batch.agents else RANDOM


def pretrained_folder(env_id: str, variant: str | None = None) -> Path | None:
    if not (game := game_of(env_id)):
        return None
    is_default = variant in (None, game.variant({}))
    name = game.pretrained if is_default else f"{game.pretrained}_{variant}"
    folder = GAME_PACKAGES / game.name / name
    return folder if holds_export(folder) else None


def earlier_folder(agent: object, env: object) -> Path | None:
    """The folder of the policy that `agent` names, if it is one of the game's `earlier` ones."""
    if (game := game_of(env)) and isinstance(agent, str) and agent in game.earlier:
        return GAME_PACKAGES / game.name / game.earlier[agent]
    return None


def find_pretrained(env_id: str, variant: str | None) -> Path:
    if folder := pretrained_folder(env_id, variant):
        return folder
    whose = f" for {variant}" if variant else ""
    raise SparringError(
        f"{env_id or 'This env'} has no pretrained policy{whose}. Train one, and pass its folder."
    )


def variant_in(env: object, options: Mapping[str, Any] | None) -> str | None:
    """Which of the game's pretrained policies suits these options."""
    game = game_of(env)
    return (game.pretrained_variant or game.variant)(options or {}) if game else None


def variant_of(batch: Batch) -> str | None:
    made_from = batch.searched.made_from
    return variant_in(*made_from) if made_from else batch.spec.variant


def is_name(agent: str | os.PathLike[str]) -> bool:
    """Whether `agent` is a name and not a path. Write `./name` for a folder of that name."""
    if not isinstance(agent, str) or not split_name(agent)[0].replace("-", "_").isidentifier():
        return False
    return agent in (RANDOM, PRETRAINED) or not exports_in(locate_checked(agent))


def _load(
    agent: str | os.PathLike[str],
    env: str | None,
    batch: Batch | None,
    greedy: bool | None,
    seed: int | None,
    trust: bool = False,
) -> Bot:
    """`env` is an id, "" for an env without one, or None if the user has named no env."""
    if not isinstance(agent, str | os.PathLike) or agent == "":
        raise SparringError(f"{agent!r} is not an agent. Pass a name such as random, or a path.")
    if not (isinstance(agent, str) and is_name(agent)):
        return _load_program(agent) or _load_path(locate_checked(agent), greedy, seed, trust)
    env_id = DEFAULT_ENV if env is None else env
    if agent == RANDOM:
        return RandomBot(seed)
    if folder := _shipped_folder(agent, env_id, batch):
        shipped = _load_path(folder, greedy, seed)
        shipped.name = agent
        return shipped
    if bot := _game_agent(agent, env_id):
        return bot
    name, options = split_name(agent)
    built_in = _built_in_names(env) if batch is None else batch.agents
    # A game that runs a user's command may have an agent of its own with that name.
    is_foreign = bool(code_options(env_id))
    if name == SEARCH and not (is_foreign and agent in built_in):
        search = _load_search(agent, env_id, batch, is_foreign or SEARCH in built_in, trust)
        search.keeps_trees, search.rng = greedy is not False, np.random.default_rng(seed)
        return search
    if agent in built_in:
        return BuiltInBot(agent)
    if options and (name in (RANDOM, PRETRAINED, *built_in) or earlier_folder(name, env_id)):
        raise _takes_no_options(name)
    game = game_of(env_id)
    if agent == NOOP and not game:
        return NoopBot()
    if program := _load_program(agent):
        return program
    if (path := locate_checked(agent)).exists():
        return _load_path(path, greedy, seed)
    own = (*game.agents(), *game.earlier) if game else [NOOP]
    known = (RANDOM, *built_in, *own, PRETRAINED, SEARCH)
    raise SparringError(
        f"{unknown('agent', name, dict.fromkeys(known))} No folder has that name either."
    )


def _shipped_folder(agent: str, env_id: str, batch: Batch | None) -> Path | None:
    if agent != PRETRAINED:
        return earlier_folder(agent, env_id)
    if wraps := batch and batch.spec.wraps:
        return find_pretrained(*wraps)
    return find_pretrained(env_id, variant_in(env_id, {}) if batch is None else variant_of(batch))


def _load_search(
    agent: str, env_id: str, batch: Batch | None, plays_out: bool, trust: bool
) -> TreeSearchBot:
    """With no `policy`, it is the pretrained one. `plays_out` is whether none would do instead."""
    from envs.agents.search import TreeSearchBot  # It loads the games.

    options = split_name(agent)[1]
    variant = None if batch is None else batch.spec.variant
    needs_one = pretrained_folder(env_id, variant) or not (plays_out or env_id not in GAMES)
    named = options.pop("policy", PRETRAINED if needs_one else None)
    _refuse_programs([named])
    policy = None if named is None else _load(str(named), env_id, batch, True, None, trust)
    bot = TreeSearchBot(env_id, policy, **options)
    bot.name = agent
    return bot


def _game_agent(agent: str, env: object) -> Bot | None:
    """The agent of that name that the env's game makes in Python, if it has one."""
    if (game := game_of(env)) and (maker := game.agents().get(split_name(agent)[0])):
        return _make(maker, agent, game.id)
    return None


def _make(maker: Callable[..., Bot], agent: str, env_id: str) -> Bot:
    """Calls `maker(env_id, **options)` with the options that are written in the agent's name."""
    name, options = split_name(agent)
    known = list(inspect.signature(maker).parameters)[1:]
    for key in options:
        if key not in known:
            raise unknown(f"{name} option", key, known) if known else _takes_no_options(name)
    _refuse_programs(options.values())
    bot = maker(env_id, **options)
    bot.name = agent
    return bot


def _refuse_programs(options: Iterable[object]) -> None:
    """A name and its options may come from a stored run."""
    for named in filter(has_program, options):
        raise SparringError(
            f"{named} is a program. Pass a run or an export as the search's policy."
        )


def _load_program(agent: str | os.PathLike[str]) -> Bot | None:
    written, options = split_path(agent)
    file = agent_file(agent)
    if not (file or (is_function(written) and not locate_checked(written).exists())):
        return None
    check_known(f"option of {written}", options, ["timeout"])
    if file:
        locate_checked(file)
        game = program_game(file)
        assert game.programs is not None
        bot = game.programs().load(file, game.id, **options)
    else:
        from envs.agents.functions import load_function  # It loads the adapters.

        bot = load_function(str(written), **options)
    bot.name = str(agent)
    return bot


def _takes_no_options(name: str) -> SparringError:
    return SparringError(f"The agent {name} takes no options. Write just {name}.")


def _built_in_names(env_id: str | None) -> tuple[str, ...]:
    """With no env id, those of every game."""
    names: list[str] = []
    for known in GAMES:
        # An env that runs a user's command has no agents of its own, so it is not started to ask.
        if env_id == known or (env_id is None and not GAMES[known].code_options):
            try:
                with make_batch(known, 1) as batch:
                    names += batch.agents
            except MissingExtra:
                if env_id is not None:
                    raise
    return tuple(names)


def _load_path(path: Path, greedy: bool | None, seed: int | None, trust: bool = False) -> Bot:
    if not path.exists():
        raise SparringError(f"There is no model at {path}. Check the path, or train one first.")
    if path.is_file() and path.suffix.lower() == ".zip":
        return ExportBot(path, greedy, seed, trust)
    if bot := load_best(path, lambda folder: ExportBot(folder, greedy, seed)):
        return bot
    if seeds := sorted(path.glob("seed-*/checkpoints")):
        raise SparringError(f"{path} has a run for each seed. Name one, such as {seeds[0].parent}.")
    raise SparringError(
        f"{path} holds no model. Pass a run that has a checkpoint, one checkpoint, an export or "
        "an SB3 .zip."
    )
