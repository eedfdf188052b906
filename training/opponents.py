"""Whom a run's settings name as opponents. Loads no torch."""

from __future__ import annotations

from typing import Any

from envs.agents.bots import HEURISTIC, RANDOM
from envs.agents.mix import SELF, Mix, read_mix
from envs.batch import Batch, Wrapper
from envs.errors import SparringError
from envs.registry import is_native, make_batch
from envs.sources import open_batch
from envs.wrappers import Opponents
from evaluation.intervals import games_to_clear
from training.settings.layers import stage_options
from training.settings.own_env import is_contest
from training.settings.schema import Settings


def fixed_opponents(settings: Settings) -> list[tuple[Any, float]]:
    """The members of the mix that never change, with their weights."""
    return [pair for pair in _members(settings) if not _is_self(pair[0])]


def self_weight(settings: Settings) -> float:
    return sum(weight for member, weight in _members(settings) if _is_self(member))


def eval_opponent(settings: Settings) -> Any:
    """The opponent of evaluations. It is `self` only for a team, whose scores then compare."""
    if _is_self(settings.eval_opponent):
        return SELF
    if settings.eval_opponent is not None:
        if any(_is_self(member) for member, _ in read_mix(settings.eval_opponent)):
            raise SparringError(
                "eval_opponent mixes self with others. Name fixed ones, or self alone."
            )
        return settings.eval_opponent
    if not self_weight(settings):
        return RANDOM if settings.opponent is None else settings.opponent
    if fixed := fixed_opponents(settings):
        mix = ",".join(f"{name}:{weight:g}" for name, weight in fixed)
        return mix if len(fixed) > 1 else fixed[0][0]
    if not is_native(settings.env):
        return RANDOM
    with make_batch(settings.env, 1, **stage_options(settings, 0)) as batch:
        return HEURISTIC if HEURISTIC in batch.agents else RANDOM


def picks_by_rating(settings: Settings) -> bool:
    """Whether `best/` goes by self-play's rating. Beating `random` says little about a policy."""
    has_script = any(member != RANDOM for member, _ in fixed_opponents(settings))
    return bool(self_weight(settings)) and not has_script and settings.eval_opponent is None


def has_opponent(batch: Batch) -> bool:
    """Whether the env behind a one-seat batch has other seats."""
    return opponents_in(batch) is not None


def opponents_in(batch: Batch) -> Opponents | None:
    while isinstance(batch, Wrapper) and not isinstance(batch, Opponents):
        batch = batch.inner
    return batch if isinstance(batch, Opponents) else None


def for_learning(batch: Batch) -> Batch:
    """An opponent's program that hangs is soon given up on, and its forfeit is no win."""
    if seated := opponents_in(batch):
        seated.be_impatient()
        seated.forfeit_outcome = 0
    return batch


def check_opponents(settings: Settings) -> None:
    """Loads each one, and sees that the target can be cleared."""
    target, games = settings.target_win_rate, settings.eval_games
    if target and games and games < games_to_clear(target):
        raise SparringError(
            f"With eval_games={games}, no interval can clear a target_win_rate of {target:g}. "
            f"Use at least {games_to_clear(target)} games."
        )
    if _is_self(settings.eval_opponent) and is_contest(settings.env, stage_options(settings, 0)):
        raise SparringError(
            "eval_opponent is self, which keeps changing, and these seats are no team. Name a "
            "fixed one."
        )
    carries_on = settings.on_graduation == "continue"
    if carries_on and target is None:
        raise SparringError(
            "on_graduation is continue, but nothing graduates. Set target_win_rate."
        )
    if carries_on or self_weight(settings) or settings.eval_opponent is not None:
        members, weights = zip((RANDOM, 1.0), *fixed_opponents(settings), strict=True)
        options = stage_options(settings, 0)
        open_batch(settings.env, 1, opponent=Mix(members, weights), options=options).close()


def _members(settings: Settings) -> list[tuple[Any, float]]:
    return read_mix(RANDOM if settings.opponent is None else settings.opponent)


def _is_self(member: object) -> bool:
    return isinstance(member, str) and member == SELF
