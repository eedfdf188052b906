"""Plays a replay's actions through its env again, and says where the game goes another way."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from envs.agents.protocol import Decisions
from envs.batch import Batch
from envs.checks import MAX_SEED
from envs.errors import SparringError, whole_number
from envs.masks import is_legal
from envs.options import decode, must_be_given
from envs.registry import GAMES, game_of
from evaluation.arena import Arena, Observer
from evaluation.progress import progress_bar
from evaluation.replays.games import OpenEnv, open_env
from evaluation.replays.recording import ending_of, position_of
from evaluation.replays.replay import Replay, load_replay
from evaluation.replays.schema import Ending, Header, Move, Step, fit_name
from evaluation.replays.text_games import menu_position, text_ending
from evaluation.replays.writer import versions_with

#: A reward is a sum of floats, whose last bits may depend on the machine.
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Playback:
    """True if the game went as it was recorded."""

    #: The steps that went as recorded.
    steps: int
    #: What first differed, and a likely cause. None if nothing did.
    difference: str | None = None

    def __bool__(self) -> bool:
        return self.difference is None

    def __str__(self) -> str:
        if self:
            return f"The replay plays back to the same result, in {self.steps:,} steps."
        return f"The replay diverges at step {self.steps:,}: {self.difference}"


def play_back(
    replay: Replay | str | os.PathLike[str],
    env: Any = None,
    *,
    options: Mapping[str, Any] | None = None,
) -> Playback:
    """Checks a replay against the env as it is today.

    Args:
        replay: A replay, or its file.
        env: The env, as `record_game` takes it. One of our ids is made from the replay itself.
        options: Over the replay's own. Those that can run code must be given again.
    """
    replay = replay if isinstance(replay, Replay) else load_replay(replay)
    header, given = replay.header, dict(options or {})
    if env is None or (isinstance(env, str) and env == header.env and env in GAMES):
        env, given = header.env, _options(header, given)
    engine: Mapping[str, str] = {}
    if header.made_by == "terminal":
        steps, difference = _follow_text(replay, given)
    else:
        with open_env(env, given) as opened:
            steps, difference = _follow(opened, replay)
            engine = opened.batch.spec.engine
    cause = _likely_cause(header, versions_with(engine))
    return Playback(steps, difference and f"{fit_name(difference)}. {cause}")


def _options(header: Header, given: Mapping[str, Any]) -> dict[str, Any]:
    env = fit_name(header.env)
    if header.made_by == "user":
        raise SparringError(
            f"The replay is of {env}, which is no env of ours, and code is never run on a replay's "
            "word. Pass the env too, as env= or --env my_module:build_env. Watching needs no env."
        )
    if header.env not in GAMES:
        raise SparringError(
            f"The replay is of {env}, which this release does not have. It can still be watched."
        )
    stored, code = header.options | header.exact, GAMES[header.env].code_options
    private = [
        name
        for name, value in stored.items()
        if value is not None and must_be_given(name, value, code)
    ]
    if missing := [fit_name(name) for name in (*header.withheld, *private) if name not in given]:
        raise SparringError(
            f"The game was played with the option {missing[0]}, which can run code or is no plain "
            f"value, so a replay never supplies it. Pass --env-arg {missing[0]}=... again."
        )
    kept = {name: value for name, value in stored.items() if name not in given}
    return {name: decode(value, "The replay") for name, value in kept.items()} | dict(given)


class _Follower(Observer):
    """The agent in every seat. It plays the replay's moves, for as long as the positions agree."""

    #: `compare_next` has checked each move, so the arena need not.
    follows_mask = True

    def __init__(self, env: OpenEnv, replay: Replay) -> None:
        self._replay, self._set_raw_move = replay, env.play.set_raw_move
        self._moves: dict[int, Move] = {}
        self.step, self.is_done = -1, False
        self.difference: str | None = None

    def choose(self, decisions: Decisions) -> np.ndarray:
        moves = [self._moves[seat] for seat in decisions.seats.tolist()]
        for move in moves:
            if move.raw and self._set_raw_move:
                self._set_raw_move(decisions.batch, move.seat, move.raw)
        return np.array([move.action for move in moves])

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        if arena.batch.buffers.ended[0]:  # The arena is about to reset it.
            self.compare_next(arena)

    def compare_next(self, arena: Arena) -> None:
        self.step += 1
        replay, step = self._replay, self._replay[self.step]
        is_last = self.step == len(replay) - 1
        self.difference = _compare_positions(step, position_of(arena.batch)) or (
            _compare_endings(replay.ending, ending_of(arena, replay.header.players))
            if is_last
            else _check_moves(arena.batch, step)
        )
        self.is_done = is_last or self.difference is not None
        self._moves = {move.seat: move for move in step.moves}


def _follow(env: OpenEnv, replay: Replay) -> tuple[int, str | None]:
    batch = env.batch
    if batch.spec.seats != replay.seats:
        return 0, f"the env has {batch.spec.seats} seats, and the game had {replay.seats}"
    text = replay.header.seed
    seed = int(text) if text.isascii() and text.isdecimal() else text
    follower = _Follower(env, replay)
    arena = Arena(batch, [follower] * replay.seats, [follower])
    arena.start([whole_number("The replay's seed", seed, 0, MAX_SEED)])
    with progress_bar(len(replay), label="Playing back", unit="steps") as advance:
        while not follower.is_done:
            follower.compare_next(arena)
            if not follower.is_done:
                arena.step()
            advance(1)
    return follower.step, follower.difference


def _check_moves(batch: Batch, step: Step) -> str | None:
    spec, out = batch.spec, batch.buffers
    if [move.seat for move in step.moves] != np.flatnonzero(out.acting[0]).tolist():
        return "other seats are to move"
    if out.ended[0] and out.game_over[0]:
        return "the game has ended, and the replay goes on"
    for move in step.moves:
        fits = len(move.action) == len(spec.components)
        if not (fits and is_legal(spec, out.masks[:, move.seat], np.array([move.action]))[0]):
            return f"the move of seat {move.seat} ({move.name}) is not legal"
    return None


def _follow_text(replay: Replay, options: Mapping[str, Any]) -> tuple[int, str | None]:
    record = game_of(replay.header.env)
    if not (record and (make := record.play().text_game)):
        return 0, "the env has no game of its own for the terminal"
    game = make(replay.header.seed, **options)
    last = len(replay) - 1
    for number, step in enumerate(replay):
        menu = game.menu()
        if difference := _compare_positions(step, menu_position(menu)):
            return number, difference
        if number == last:
            break
        picks = [pick for move in step.moves for pick in move.action]
        allowed = set(range(len(menu.labels))) - menu.barred if menu else set()
        if not (menu and menu.least <= len(picks) == len(allowed & set(picks)) <= menu.most):
            return number, "the move is not legal"
        game.choose(picks)
    return last, _compare_endings(replay.ending, text_ending(game))


def _compare_positions(was: Step, now: Step) -> str | None:
    if was.legal != now.legal:
        return "the seats that are to move, or their legal actions, are not those recorded"
    if was.seen != now.seen:
        return "the observation is not the one recorded"
    if not _are_close(was.rewards, now.rewards):
        return f"the rewards are {now.rewards or 0}, and were {was.rewards or 0}"
    return None


def _compare_endings(was: Ending | None, now: Ending) -> str | None:
    if was is None:
        return None
    if (was.state, was.outcomes) != (now.state, now.outcomes):
        return (
            f"the game is {now.state} with the outcomes {now.outcomes}, and was {was.state} with "
            f"{was.outcomes}"
        )
    for name, figure in was.stats.items():
        if not _are_close([figure], [now.stats.get(name, figure)]):
            return f"the game ends with {name} {now.stats[name]}, and it was {figure}"
    return None if _are_close(was.returns, now.returns) else "the returns are not those recorded"


def _are_close(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(
        a == b
        if isinstance(a, str) or isinstance(b, str)
        else math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        for a, b in zip(first, second, strict=True)
    )


def _likely_cause(header: Header, now: Mapping[str, str]) -> str:
    for package, version in header.versions.items():
        if now.get(package, version) != version:
            return fit_name(
                f"It was recorded with {package} {version}, and this is {now[package]}. Install "
                "that version to check it. It can still be watched."
            )
    return "Check that the env has the same rules and options, and follows its seed."
