"""Plays a replay's actions through its env again, and says where the game goes another way."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from envs.batch import Batch
from envs.checks import MAX_SEED
from envs.errors import SparringError, whole_number
from envs.game import Play
from envs.masks import is_legal
from envs.options import decode, must_be_given
from envs.registry import GAMES
from evaluation.progress import progress_bar
from evaluation.replays.games import OpenEnv, open_env, play_of
from evaluation.replays.recording import ending_of, menu_position, position_of, text_ending
from evaluation.replays.replay import Replay, load_replay, versions_with
from evaluation.replays.schema import FORMAT, Ending, Header, Move, Step, fit_name

#: A reward is a sum of floats, whose last bits may depend on the machine.
TOLERANCE = 1e-5
#: Given the batch or the `TextGame`, and the step whose position it has reached.
Watch = Callable[[Any, Step], None]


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
    watch: Watch | None = None,
) -> Playback:
    """Checks a replay against the env as it is today.

    Args:
        replay: A replay, or its file.
        env: The env, as `record_game` takes it. One of our ids is made from the replay itself.
        options: They override the replay's own. Those that can run code must be given again.
        watch: Called in each position that is as recorded, before its moves are played.
    """
    replay = replay if isinstance(replay, Replay) else load_replay(replay)
    header, given = replay.header, dict(options or {})
    if env is None or (isinstance(env, str) and env == header.env and env in GAMES):
        env, given = header.env, _options(header, given)
    engine: Mapping[str, str] = {}
    if header.made_by == "terminal":
        steps, difference = _follow_text(replay, given, watch)
    else:
        with open_env(env, given) as opened:
            steps, difference = _follow(opened, replay, watch)
            engine = opened.batch.spec.engine
    cause = _likely_cause(header, versions_with(engine))
    return Playback(steps, difference and f"{fit_name(difference)}{_where(replay, steps)}. {cause}")


def _where(replay: Replay, step: int) -> str:
    moves = replay[step - 1].moves if step else []
    places = [f"after {' and '.join(repr(move.name) for move in moves[:2])}"] if moves else []
    if (shown := replay.position_of(step)) != step:
        places.append(f"at step {shown:,} of its page")
    return f" ({', '.join(places)})" if places else ""


def _options(header: Header, given: Mapping[str, Any]) -> dict[str, Any]:
    env = fit_name(header.env)
    if header.made_by == "user":
        raise SparringError(
            f"The replay is of {env}, which is no env of ours, and a replay may not ask for code "
            "to be run. Pass the env too, as env= or --env my_module:build_env. Watching needs no "
            "env."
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


def _follow(env: OpenEnv, replay: Replay, watch: Watch | None) -> tuple[int, str | None]:
    """The steps that went as recorded, and what differed then. No agent is asked for a move."""
    batch, out, play = env.batch, env.batch.buffers, play_of(env.source)
    if batch.spec.seats != replay.seats:
        return 0, f"the env has {batch.spec.seats} seats, and the game had {replay.seats}"
    text = replay.header.seed
    seed = int(text) if text.isascii() and text.isdecimal() else text
    batch.reset(seeds=np.array([whole_number("The replay's seed", seed, 0, MAX_SEED)], np.uint64))
    last, returns = len(replay) - 1, np.zeros(replay.seats)
    bar = progress_bar(len(replay), label="Playing back", unit="steps")
    with nullcontext(lambda count: None) if watch else bar as advance:
        for number, step in enumerate(replay):
            if number == last and replay.ending and replay.ending.forfeited:
                break  # It ended where the rules would have gone on.
            if number < last and out.ended[0] and out.game_over[0]:
                return number, "the game has ended, and the replay goes on"
            if difference := _compare_positions(step, position_of(batch)):
                return number, difference
            if watch:
                watch(batch, step)
            if number == last:
                break
            if difference := _play_moves(batch, step.moves, play):
                return number, difference
            returns += out.rewards[0]
            advance(1)
    return last, _compare_endings(replay.ending, ending_of(batch, returns, replay.header.players))


def _play_moves(batch: Batch, moves: list[Move], play: Play) -> str | None:
    """Plays one step's moves, or says why they cannot be played."""
    spec, out = batch.spec, batch.buffers
    if [move.seat for move in moves] != out.acting[0].nonzero()[0].tolist():
        return "other seats are to move"
    if out.ended[0]:
        batch.reset()
        return None
    actions = np.zeros((1, spec.seats, spec.action_width), float if spec.reals else np.int64)
    for move in moves:
        if (len(move.action), len(move.reals)) != (len(spec.components), spec.reals):
            return _not_legal(move)
        actions[0, move.seat] = [*move.action, *move.reals]
        if move.raw and play.set_raw_move:
            play.set_raw_move(batch, move.seat, move.raw)
    try:
        batch.step(actions)
    except SparringError:  # A batch refuses an illegal action before anything moves.
        for move in moves:
            if not is_legal(spec, out.masks[:, move.seat], actions[:, move.seat])[0]:
                return _not_legal(move)
        raise
    return None


def _not_legal(move: Move) -> str:
    return f"the move of seat {move.seat} ({move.name}) is not legal"


def _follow_text(
    replay: Replay, options: Mapping[str, Any], watch: Watch | None
) -> tuple[int, str | None]:
    if not (make := play_of(replay.header.env).text_game):
        return 0, "the env has no game of its own for the terminal"
    game = make(replay.header.seed, **options)
    last = len(replay) - 1
    for number, step in enumerate(replay):
        menu = game.menu()
        if difference := _compare_positions(step, menu_position(menu)):
            return number, difference
        if watch:
            watch(game, step)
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
    if not was.forfeited and (was.state, was.outcomes) != (now.state, now.outcomes):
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
    if header.made_by != "user" and header.version < FORMAT.version:
        return (
            "An earlier release recorded it, so the game has probably met a rule that has since "
            "been corrected: see CHANGELOG.md. It can still be watched."
        )
    return "Check that the env has the same rules and options, and follows its seed."
