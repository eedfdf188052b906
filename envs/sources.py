"""Opens a batch from an env id, or from a function that builds an env."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from envs.adapters.batch import PythonBatch, build_env, first_env
from envs.adapters.known import PERFECT_INFORMATION, with_perfect_information
from envs.adapters.vector import CopiesOf, VectorBatch
from envs.agents.bots import RANDOM
from envs.agents.loading import AgentSource, as_agent, script_of
from envs.agents.mix import SELF, Itself, Mix, read_mix
from envs.agents.protocol import Agent, sees_forced_moves
from envs.batch import Batch
from envs.errors import SparringError, unknown, whole_number
from envs.registry import GAMES, check_trusted, is_native, make_batch
from envs.self_play import SelfPlay, has_caller
from envs.wrappers import Opponents, SkipForced

#: An env id, or a function that builds a Gymnasium env or vector env or a PettingZoo AEC or
#: parallel env, or a vector env, which is copied.
Source = str | Callable[..., Any] | VectorEnv
#: As an opponent: the game's own script, or `random` where it has none.
SCRIPT: Any = object()


def open_batch(
    source: Source,
    slots: int,
    *,
    threads: int = 1,
    workers: int = 0,
    skip_forced: bool = False,
    opponent: AgentSource | None = RANDOM,
    options: Mapping[str, Any] | None = None,
    keeps_game: bool = True,
) -> Batch:
    """A batch with one seat.

    Args:
        source: One of our ids, another registered Gymnasium id, or a function that builds an env.
        slots: How many games are played side by side.
        threads: For our own envs: the threads that step them.
        workers: For Python envs: the processes that step them. 0 steps them in this one.
        skip_forced: Play every move that is the only legal one, and count it in `elapsed`.
        opponent: Who plays any other seats: a name, a path, a weighted mix of those such as
            `starter:1,random:0.5`, an agent, or a function `(observation, mask) -> action` on the
            env's own observation.
        options: The env's options, or the keyword arguments of the function that builds it. Any
            env takes `max_decisions`: the decisions after which an episode is truncated. A Python
            env takes `perfect_information`, which tells a search that it hides nothing.
        keeps_game: Whether one of our envs, under wrappers that leave its spaces as they are, keeps
            what its networks need of its spec.
    """
    batch = open_all_seats(
        source,
        slots,
        options,
        threads=threads,
        workers=workers,
        skip_forced=skip_forced,
        keeps_game=keeps_game,
    )
    try:
        if batch.spec.seats > 1:
            seated = _seated(opponent, batch, source)
            if skip_forced and is_native(source) and sees_forced_moves(seated) is not False:
                batch.close()
                batch = open_all_seats(source, slots, options, threads=threads)
            if has_caller(seated):
                return SelfPlay(batch, seated)
            batch = Opponents(batch, seated)
        elif opponent not in (None, RANDOM, SCRIPT):
            raise SparringError("This env has one seat, so no opponent can play. Leave it out.")
    except BaseException:
        batch.close()
        raise
    return (
        SkipForced(batch) if skip_forced and not (is_native(source) or batch.is_lockstep) else batch
    )


def open_all_seats(
    source: Source,
    slots: int,
    options: Mapping[str, Any] | None = None,
    *,
    threads: int = 1,
    workers: int = 0,
    skip_forced: bool = False,
    keeps_game: bool = True,
) -> Batch:
    """A batch in which the caller plays every seat. `skip_forced` applies only to our own envs."""
    slots = whole_number("num_envs", slots, 1)
    threads, workers = whole_number("threads", threads, 1), whole_number("workers", workers, 0)
    options = dict(options or {})
    if is_native(source):
        if workers:
            raise SparringError(f"{source} is native and needs no workers. Set threads instead.")
        GAMES[source].check_names(options)
        return make_batch(source, slots, threads=threads, skip_forced=skip_forced, **options)
    check_trusted(options)
    if (cap := options.pop("max_decisions", None)) is not None:
        cap = whole_number("max_decisions", cap, 1)
    if (is_open := options.pop(PERFECT_INFORMATION, False)) not in (True, False):
        raise SparringError(f"{PERFECT_INFORMATION} is {is_open!r}. Use true or false.")
    build = _builder(source, options)
    if has_size(source):
        build = partial(build, num_envs=slots)
    if is_open:
        build = partial(
            with_perfect_information, partial(build.func, *build.args), **build.keywords
        )
    if not workers:
        first = first_env(build)
        if isinstance(first, VectorEnv):
            return VectorBatch(partial(build_env, build), first, slots, cap, keeps_game)
        return PythonBatch(build, slots, cap, 0, keeps_game, first)
    from envs.adapters.workers import WorkerBatch

    return WorkerBatch(build, slots, workers, cap, keeps_game)


def has_size(source: Source) -> bool:
    """Whether it is a function that can be told how many envs to put in a vector env."""
    try:
        return callable(source) and "num_envs" in inspect.signature(source).parameters
    except (TypeError, ValueError):
        return False


def own_size(source: Source, options: Mapping[str, Any]) -> int | None:
    """The `num_envs` that such a function would use if it were not told."""
    if not has_size(source):
        return None
    size = options.get("num_envs", inspect.signature(source).parameters["num_envs"].default)  # type: ignore[arg-type]
    return size if isinstance(size, int) else None


def takes_render_mode(source: Source) -> bool:
    """Whether it is a user's env that can be given `render_mode` among its options."""
    return (
        accepts(source, "render_mode")
        if callable(source)
        else isinstance(source, str) and not is_native(source)
    )


def accepts(build: Callable[..., Any], keyword: str) -> bool:
    """Whether a function takes this keyword, by name or among its `**kwargs`."""
    try:
        inspect.signature(build).bind_partial(**{keyword: None})
    except (TypeError, ValueError):
        return False
    return True


def _seated(opponent: AgentSource | None, batch: Batch, source: Source) -> Agent:
    load = partial(as_agent, batch=batch, source=source, greedy=False)
    if opponent is SCRIPT:
        return load(script_of(source, batch))
    if opponent == SELF:
        return Itself()
    if not isinstance(opponent, Mix):
        members, weights = zip(*read_mix(RANDOM if opponent is None else opponent), strict=True)
        if any(isinstance(member, str) and member == SELF for member in members):
            raise SparringError("Only training has the opponent self. Name a run's folder instead.")
        if len(members) == 1:
            return load(members[0])
        opponent = Mix(members, weights)
    opponent.seat(batch.slots, load)
    return opponent


def _builder(source: Source, options: Mapping[str, Any]) -> partial[Any]:
    if isinstance(source, str):
        # Never `gym.make(source)`: it imports the module that an id names, and ids come from files.
        if source.partition(":")[2].isidentifier():
            raise SparringError(
                f"{source} is no env id. Pass the function itself, from Python: Learner(build_env)."
            )
        if source not in gym.registry:
            raise unknown("env id", source, [*GAMES, *gym.registry])
        return partial(gym.make, gym.registry[source], **options)
    if isinstance(source, VectorEnv):
        return partial(CopiesOf(source), **options)
    if isinstance(source, ModuleType):
        raise SparringError(
            f"The env is the module {source.__name__}. Pass its function that builds the env, "
            "such as `.env`, without calling it."
        )
    if not callable(source):
        raise SparringError(
            f"The env is a {type(source).__name__}, but each slot needs its own. Pass an env id, "
            "or a function that builds the env, such as `lambda: MyEnv()`."
        )
    return partial(source, **options)
