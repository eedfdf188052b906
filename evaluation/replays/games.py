"""From any kind of env that a user may hold, to one game with all its seats open."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from operator import methodcaller
from types import MappingProxyType
from typing import Any

import gymnasium as gym
from pettingzoo import AECEnv, ParallelEnv

from envs.adapters.batch import PythonBatch, build_env
from envs.adapters.games import adapt
from envs.agents.loading import options_for
from envs.agents.names import runs_code
from envs.batch import Batch
from envs.errors import SparringError
from envs.registry import find_entry, is_native, make_batch
from envs.secret_options import SECRET_OPTIONS
from envs.sources import python_batch, takes_render_mode
from envs.stored import is_too_deep
from envs.views.multi_agent import Table
from envs.views.single import SingleEnv
from envs.wrappers import Autoplay, without_waits
from evaluation.replays.schema import FORMAT, MAX_SUMMARY_LENGTH, Header, fit_name

#: So that a header with several long options still fits its line.
MAX_OPTION_LENGTH = MAX_SUMMARY_LENGTH // 32
PACKAGE = "sparring-rl"
NO_ENGINE: Mapping[str, str] = MappingProxyType({})


@dataclass(frozen=True)
class Game:
    #: With one slot, and no waits.
    batch: Batch
    #: One of our ids, or what a user's env is called.
    name: str
    #: What the batch was made with, where `name` is our id.
    options: Mapping[str, Any] | None = None
    #: Whether the user gave one of our PettingZoo envs, whose observations hold their masks.
    is_table: bool = False


@contextlib.contextmanager
def open_game(env: Any, options: Mapping[str, Any], players: Sequence[Any] = ()) -> Iterator[Game]:
    """`env` is an id, an env or a function that builds one.

    One of our envs is made again from its id and options, so the user's own is left as it is. Any
    other env is played itself, and stays open.
    """
    with contextlib.ExitStack() as stack:
        if callable(env) and not _is_env(env):
            env, options = _built(env, dict(options), stack)
        made_from, is_table = _origin(env)
        if made_from is None:
            yield _users_game(env, dict(options), stack)
            return
        env_id, chosen = made_from[0], {**made_from[1], **options}
        for player in players:
            chosen = options_for(player, env_id, chosen)
        find_entry(env_id).check_names(chosen)
        batch = stack.enter_context(make_batch(env_id, 1, **chosen))
        yield Game(without_waits(batch), env_id, chosen, is_table)


def _is_env(env: object) -> bool:
    return isinstance(env, gym.Env | AECEnv | ParallelEnv)


def _built(build: Any, options: dict[str, Any], stack: contextlib.ExitStack) -> tuple[Any, Any]:
    """The env, and the options that are not its builder's."""
    ours = {name: options.pop(name) for name in ["max_decisions"] if name in options}
    env = build_env(lambda: build(**options))
    if takes_render_mode(build) and "render_mode" not in options and (mode := _best_mode(env)):
        env.close()
        try:
            env = build_env(lambda: build(**options, render_mode=mode))
        except SparringError:  # Its `**kwargs` may go to something that takes no such keyword.
            env = build_env(lambda: build(**options))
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


def _users_game(env: Any, options: dict[str, Any], stack: contextlib.ExitStack) -> Game:
    if isinstance(env, str):
        mode = _best_mode(_registered_class(env))
        options = {"render_mode": mode, **options} if mode else options
        return Game(stack.enter_context(python_batch(env, 1, 0, options)), env)
    if not _is_env(env):
        raise SparringError(
            f"The env is a {type(env).__name__}. Pass an env id, a Gymnasium or PettingZoo env, or "
            "a function that builds one."
        )
    if strangers := options.keys() - {"max_decisions"}:
        raise SparringError(f"The env is already made, so {min(strangers)} cannot be set on it.")
    if batch := _batch_under(env):
        return Game(without_waits(batch), getattr(batch, "name", type(batch).__name__))
    batch = python_batch(lambda: env, 1, 0, options)
    assert isinstance(batch, PythonBatch)
    return Game(batch, batch.name)


def _registered_class(env_id: str) -> Any:
    with contextlib.suppress(Exception):  # Making it will say what is wrong.
        maker = gym.registry[env_id].entry_point
        return gym.envs.registration.load_env_creator(maker) if isinstance(maker, str) else maker
    return None


def _best_mode(env: Any) -> str | None:
    """Of the render modes that an env, or its class, declares."""
    modes = (getattr(env, "metadata", None) or {}).get("render_modes") or ()
    return next((mode for mode in ("rgb_array", "ansi") if mode in modes), None)


def make_header(
    env: str,
    options: Mapping[str, Any],
    *,
    seed: object,
    players: Sequence[str],
    pace: float,
    made_by: Any,
    engine: Mapping[str, str] = NO_ENGINE,
) -> Header:
    kept = dict(_storable(env, options))
    return Header(
        **FORMAT.stamp,
        env=fit_name(env),
        seed=fit_name(seed),
        players=[*map(fit_name, players)],
        pace=min(max(float(pace), 0.1), 1000),
        made_by=made_by,
        options=kept,
        withheld=[name for name in options if name not in kept],
        versions=versions_with(engine),
    )


def _storable(env: str, options: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in options.items():
        if value is not None and (name in SECRET_OPTIONS or runs_code(env, name, value)):
            continue
        with contextlib.suppress(AttributeError, TypeError, ValueError, RecursionError):
            numbers = methodcaller("tolist")
            text = json.dumps(value, allow_nan=False, ensure_ascii=False, default=numbers).encode()
            if len(text) <= MAX_OPTION_LENGTH and not is_too_deep([[plain := json.loads(text)]]):
                yield name, plain


def versions_with(engine: Mapping[str, str]) -> dict[str, str]:
    """Of the packages that decide how a game goes: those of `Spec.engine`, and then ours."""
    versions = dict(engine)
    with contextlib.suppress(metadata.PackageNotFoundError):
        versions[PACKAGE] = metadata.version(PACKAGE)
    return versions
