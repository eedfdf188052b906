"""Records one game in the arena."""

from __future__ import annotations

import math
import os
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from envs.agents.loading import PRETRAINED, AgentSource
from envs.agents.streams import Purpose
from envs.batch import Batch
from envs.checks import MAX_SEED
from envs.errors import SparringError, whole_number
from envs.pictures import Picture
from envs.pictures.plain import text_picture
from evaluation.arena import Arena, Observer
from evaluation.progress import progress_bar
from evaluation.replays.games import (
    OpenEnv,
    Player,
    fill_seats,
    load_player,
    open_env,
    own_options,
)
from evaluation.replays.moves import describe_move
from evaluation.replays.replay import Replay, check_target
from evaluation.replays.schema import MAX_SEATS, Ending, Step, fit_name
from evaluation.replays.writer import Writer, make_header, saving
from harnesses.redaction import redact_text

MAX_STATS = 64
#: The numbers of an observation that are shown where an env draws nothing.
SHOWN_NUMBERS = 200
STOPPED = "The game was stopped before its end."


def record_game(
    env: Any,
    agent: AgentSource = PRETRAINED,
    opponent: AgentSource | None = None,
    *,
    seat: int = 0,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    greedy: bool = True,
    save_to: str | os.PathLike[str] | None = None,
) -> Replay:
    """Plays one whole game of an env with any number of seats, and returns its replay.

    Args:
        env: An env id, a Gymnasium or PettingZoo env, or a function that builds one.
        agent: A name such as `heuristic`, a path, a loaded policy, or a function
            `(observation, mask) -> action`.
        opponent: Who plays all the other seats. Unset, the one that `evaluate` would choose.
        seat: The agent's.
        seed: The env's, as `reset` takes it. It also seeds the players' choices.
        options: The env's options, or the keywords of the function that builds it.
        greedy: Whether a model that is named here plays its likeliest action, or samples one.
        save_to: A file for the replay, or a `.html` page or a `.gif` of it.
    """
    files = [] if save_to is None else [check_target(save_to, "save_to")]
    return record_to(files, env, agent, opponent, seat, seed, options or {}, greedy)


def record_to(
    files: Sequence[Path],
    env: Any,
    agent: AgentSource,
    opponent: AgentSource | None,
    seat: int,
    seed: int,
    options: Mapping[str, Any],
    greedy: bool,
) -> Replay:
    """`record_game`, saved to any number of files."""
    with open_env(env, own_options(env, agent) | dict(options), [agent, opponent]) as opened:
        player = load_player(opened, agent, greedy, seed)
        players = fill_seats(opened, player, seat, opponent, greedy, seed)
        return Recording(opened, players, seed).play(files)


class Recording(Observer):
    """One game in an arena. Without `every_step`, its replay holds the last position alone."""

    def __init__(
        self, env: OpenEnv, players: Sequence[Player], seed: int, every_step: bool = True
    ) -> None:
        batch, seed = env.batch, whole_number("seed", seed, 0, MAX_SEED)
        whole_number("The number of seats", batch.spec.seats, 1, MAX_SEATS)
        header = make_header(
            env.name,
            env.options or {},
            seed=seed,
            players=[player.name for player in players],
            pace=batch.render_fps,
            made_by="user" if env.options is None else "id",
            engine=batch.spec.engine,
        )
        self._env, self._writer, self._every_step = env, Writer(header), every_step
        self._draw = partial(picture_of, batch)
        self.replay = self._writer.replay
        #: The arena's steps, and one for each end of an episode within the game.
        self.steps = 0
        agents = [player.agent for player in players]
        self.arena = Arena(batch, agents, [self], purpose=Purpose.RECORDED)
        self.arena.start([seed])

    @property
    def is_over(self) -> bool:
        return self.replay.ending is not None

    def play(self, files: Sequence[Path]) -> Replay:
        """Plays the game to its end, and saves it."""
        bar = progress_bar(None, label="Playing", unit="steps")
        with saving(self.replay, self.end, files), bar as advance:
            while not self.is_over:
                self.step()
                advance(1)
        return self.replay

    def step(self) -> None:
        self.arena.step()
        if self._writer.is_full:
            self.end()

    def before_step(self, arena: Arena, actions: np.ndarray) -> None:
        self._add(actions[0])

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        if over[0] or self._writer.is_full:
            self.end()
        elif arena.batch.buffers.ended[0]:
            self._add(None)

    def _add(self, actions: np.ndarray | None) -> None:
        """The position, and the `actions[seat]` played in it. The end of an episode has none."""
        self.steps += 1
        if not self._every_step:
            return
        batch, agents = self.arena.batch, self.arena.agents
        step = position_of(batch)
        if actions is not None:
            seats = np.flatnonzero(batch.buffers.acting[0]).tolist()
            step.moves = [describe_move(batch, seat, actions[seat], agents[seat]) for seat in seats]
        if get_raw_move := self._env.play.get_raw_move:
            for move in step.moves:
                move.raw = get_raw_move(batch, move.seat)
        self._writer.add(step, self._draw)

    def end(self) -> None:
        """Ends the replay here, whether or not the game has ended."""
        if not self.is_over:
            self._writer.add(position_of(self.arena.batch), self._draw, is_last=True)
            self._writer.end(ending_of(self.arena, self.replay.header.players))


def position_of(batch: Batch) -> Step:
    out = batch.buffers
    acting, seen = out.acting[0], 0
    for array in out.observations.values():
        seen = zlib.crc32(array[0, acting].tobytes(), seen)
    legal = zlib.crc32(out.masks[0, acting].tobytes(), zlib.crc32(acting.tobytes()))
    return Step(seen, legal, _figures(out.rewards[0]) if out.rewards[0].any() else [])


def picture_of(batch: Batch) -> Picture:
    """For an env that draws nothing: why, and the observation of the seat that is to move."""
    try:
        return batch.picture(0)
    except (SparringError, gym.error.DependencyNotInstalled) as error:
        return text_picture(f"{error}\n\n{observation_text(batch)}")


def observation_text(batch: Batch) -> str:
    seat = int(batch.buffers.acting[0].argmax())
    arrays = (
        f"{name}:\n{np.array2string(array[0, seat], 80, 3, True, threshold=SHOWN_NUMBERS)}"
        for name, array in batch.buffers.observations.items()
    )
    return "\n".join([f"Seat {seat} sees", *arrays])


def ending_of(arena: Arena, players: Sequence[str]) -> Ending:
    batch = arena.batch
    spec, out = batch.spec, batch.buffers
    is_over = bool(out.ended[0] and out.game_over[0])
    state: Any = "stopped" if not is_over else "finished" if out.terminated[0] else "truncated"
    outcomes = (np.sign(out.outcomes[0]) * is_over).tolist()
    figures = zip(spec.stats[:MAX_STATS], _figures(out.stats[0]), strict=False)
    stats = {
        fit_name(name): fit_name(spec.label(name, figure)) if name in spec.labels else figure
        for name, figure in figures
    }
    summary = _summary(state, outcomes, players)
    if out.failed[0]:
        summary = f"A fault in the env cut the game short: {redact_text(batch.failure(0))}"
    return Ending(state, outcomes, _figures(arena.returns[0]), fit_name(summary), stats)


def _summary(state: str, outcomes: list[int], players: Sequence[str]) -> str:
    if state == "stopped":
        return STOPPED
    if len(players) == 1 and outcomes[0]:
        return f"{players[0]} {'won' if outcomes[0] > 0 else 'lost'}."
    if winners := [f"{players[seat]} (seat {seat})" for seat, o in enumerate(outcomes) if o > 0]:
        return f"{' and '.join(winners)} won."
    if state == "truncated":
        return "The game reached its cap on decisions."
    return "The game ended." if len(players) == 1 else "Nobody won."


def _figures(array: np.ndarray) -> list[float]:
    """With the fewest digits that give a float32 back."""
    figures = (float(str(number)) for number in array.astype(np.float32))
    return [figure if math.isfinite(figure) else 0.0 for figure in figures]
