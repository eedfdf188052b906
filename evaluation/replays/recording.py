"""Records one game: of an env in the arena, or of a `TextGame` that a person plays."""

from __future__ import annotations

import contextlib
import math
import os
import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from envs.agents.loading import PRETRAINED, AgentSource, load_if_path
from envs.agents.streams import Purpose
from envs.batch import Batch
from envs.checks import MAX_SEED
from envs.errors import SparringError, whole_number
from envs.masks import is_hand_over
from envs.pictures import Picture
from envs.pictures.plain import text_picture
from envs.play import Ask, Menu, TextGame
from evaluation.arena import Arena, Observer
from evaluation.progress import progress_bar
from evaluation.replays.games import (
    OpenEnv,
    Player,
    fill_seats,
    load_player,
    open_env,
    play_of,
)
from evaluation.replays.moves import describe_move
from evaluation.replays.replay import Replay, Writer, check_target, make_header
from evaluation.replays.schema import MAX_SEATS, Ending, Header, Move, Step, fit_name
from evaluation.report import own_options
from harnesses.redaction import redact_text

MAX_STATS = 64
#: How many numbers of an observation are shown, for an env that draws nothing.
SHOWN_NUMBERS = 200
#: Steps a second for a `TextGame`, whose screens take time to read.
READING_PACE = 1.5
STOPPED = "The game was stopped before its end."
#: The name of the person at the terminal.
YOU = "you"


def record_game(
    env: Any,
    agent: AgentSource = PRETRAINED,
    opponent: AgentSource | None = None,
    *,
    seat: int = 0,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    greedy: bool | None = None,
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
    greedy: bool | None,
) -> Replay:
    """`record_game`, saved to any number of files."""
    options = own_options(load_if_path(agent), env) | dict(options)
    with open_env(env, options, [agent, opponent]) as opened:
        player = load_player(opened, agent, greedy, seed)
        players = fill_seats(opened, player, seat, opponent, greedy, seed)
        return EnvRecording(opened, players, seed).play(files)


class Recording(ABC):
    """A game in progress, and its replay. Without `every_step`, that holds only the last step."""

    def __init__(self, header: Header, every_step: bool) -> None:
        self._writer, self._every_step = Writer(header), every_step
        self.replay = self._writer.replay

    @abstractmethod
    def step(self) -> None:
        """Plays one move, and ends the replay if the game is over or the replay is full."""

    @abstractmethod
    def end(self) -> None:
        """Ends the replay here, whether or not the game has ended."""

    @property
    def is_over(self) -> bool:
        return self.replay.ending is not None

    @contextlib.contextmanager
    def saving(self, files: Sequence[Path]) -> Iterator[None]:
        """Saves the game as far as it went, even after Ctrl+C or an error, if anybody moved."""

        def save() -> None:
            self.end()
            for file in files if len(self.replay) > 1 else ():
                self.replay.save(file)

        try:
            yield
        except BaseException:
            with contextlib.suppress(Exception):  # The first error is the one to report.
                save()
            raise
        save()


class EnvRecording(Recording, Observer):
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
        super().__init__(header, every_step)
        self._draw, self._get_raw_move = (
            partial(picture_of, batch),
            play_of(env.source).get_raw_move,
        )
        #: The arena's steps, and one for each end of an episode within the game.
        self.steps = 0
        #: Steps and their pictures, from the first whose raw move the game is still filling in.
        self._waiting: deque[tuple[Step, Picture]] = deque()
        agents = [player.agent for player in players]
        self.arena = Arena(batch, agents, [self], purpose=Purpose.RECORDED)
        self.arena.start([seed])

    def play(self, files: Sequence[Path]) -> Replay:
        """Plays the game to its end, and saves it."""
        bar = progress_bar(None, label="Playing", unit="steps")
        with self.saving(files), bar as advance:
            while not self.is_over:
                self.step()
                advance(1)
        return self.replay

    def step(self) -> None:
        self._memories = self.arena.streams.memory[0].copy()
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
            step.moves = [
                describe_move(batch, seat, actions[seat], agents[seat], self._memories[seat])
                for seat in seats
            ]
        if self._get_raw_move:
            for move in step.moves:
                if is_hand_over(batch.spec, np.array(move.action)):
                    move.raw = self._get_raw_move(batch, move.seat)
        if self._waiting or self._is_filling(step):
            self._waiting.append((step, self._draw()))
            self._write(until=self._is_filling)
        else:
            self._writer.add(step, self._draw)

    def _is_filling(self, step: Step) -> bool:
        get, batch = self._get_raw_move, self.arena.batch
        return bool(get and any(move.raw is get(batch, move.seat) for move in step.moves))

    def _write(self, until: Callable[[Step], bool] = lambda step: False) -> None:
        while self._waiting and not (until(self._waiting[0][0]) or self._writer.is_full):
            step, picture = self._waiting.popleft()
            self._writer.add(step, lambda: picture)  # noqa: B023 - it is called at once

    def end(self) -> None:
        if not self.is_over:
            batch, players = self.arena.batch, self.replay.header.players
            self.arena.close()
            self._write()
            self._writer.add(position_of(batch), self._draw, is_last=True)
            ending = ending_of(batch, self.arena.returns[0], players)
            for seat, forfeit in self.arena.forfeits(0).items():
                ending.summary = fit_name(f"{players[seat]} forfeited: {forfeit.reason}.")
                ending.forfeited = True
            self._writer.end(ending)


def position_of(batch: Batch) -> Step:
    """A step with no moves: checksums of the position, and the rewards for reaching it."""
    out = batch.buffers
    acting, seen = out.acting[0], 0
    for array in out.observations.values():
        seen = zlib.crc32(array[0, acting].tobytes(), seen)
    legal = zlib.crc32(out.masks[0, acting].tobytes(), zlib.crc32(acting.tobytes()))
    return Step(seen, legal, _figures(out.rewards[0]) if out.rewards[0].any() else [])


def picture_of(batch: Batch) -> Picture:
    """An env that cannot draw gets a picture of the reason, and of the observation."""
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


def ending_of(batch: Batch, returns: np.ndarray, players: Sequence[str]) -> Ending:
    spec, out = batch.spec, batch.buffers
    is_over = bool(out.ended[0] and out.game_over[0])
    state: Any = "stopped" if not is_over else "finished" if out.terminated[0] else "truncated"
    outcomes = (np.sign(out.outcomes[0]) * is_over).tolist()
    figures = zip(spec.stats[:MAX_STATS], _figures(out.stats[0]), strict=False)
    stats = {
        fit_name(name): fit_name(spec.label(name, figure)) if name in spec.labels else figure
        for name, figure in figures
    }
    summary = _summary(state, outcomes, players, batch)
    if out.failed[0]:
        summary = f"A fault in the env cut the game short: {redact_text(batch.failure(0))}"
    return Ending(state, outcomes, _figures(returns), fit_name(summary), stats)


def _summary(state: str, outcomes: list[int], players: Sequence[str], batch: Batch) -> str:
    if state == "stopped":
        return STOPPED
    if len(players) == 1 and outcomes[0]:
        return f"{players[0]} {'won' if outcomes[0] > 0 else 'lost'}."
    if winners := [f"{players[seat]} (seat {seat})" for seat, o in enumerate(outcomes) if o > 0]:
        return f"{' and '.join(winners)} won."
    if state == "truncated":
        return f"The game reached its cap on {batch.cap_reached(0)}."
    return "The game ended." if len(players) == 1 else "Nobody won."


def _figures(array: np.ndarray) -> list[float]:
    """Plain floats, with the fewest digits that give the same float32."""
    figures = (float(str(number)) for number in array.astype(np.float32))
    return [figure if math.isfinite(figure) else 0.0 for figure in figures]


class TextRecording(Recording):
    """A `TextGame` has no batch. Its actions are the picks from its menus, which `ask` gives."""

    def __init__(
        self, game: TextGame, env: str, options: Mapping[str, Any], ask: Ask, every_step: bool
    ) -> None:
        header = make_header(
            env, options, seed=game.seed_text, players=[YOU], pace=READING_PACE, made_by="terminal"
        )
        super().__init__(header, every_step)
        self._game, self._ask = game, ask

    def step(self) -> None:
        if self._writer.is_full or not (menu := self._game.menu()):
            return self.end()
        picks = self._ask(menu)
        if self._every_step:
            step, name = menu_position(menu), ", ".join(menu.labels[pick] for pick in picks)
            step.moves = [Move(0, picks, fit_name(name or "None"))]
            self._writer.add(step, self._game.picture)
        self._game.choose(picks)

    def end(self) -> None:
        if not self.is_over:
            self._writer.add(menu_position(self._game.menu()), self._game.picture, is_last=True)
            self._writer.end(text_ending(self._game))


def menu_position(menu: Menu | None) -> Step:
    if menu is None:
        return Step(0, 0)
    choices = len(menu.labels), menu.least, menu.most, sorted(menu.barred)
    return Step(zlib.crc32(menu.text.encode()), zlib.crc32(repr(choices).encode()))


def text_ending(game: TextGame) -> Ending:
    if game.menu() is not None:
        return Ending("stopped", [0], [0], STOPPED)
    return Ending("finished", [game.outcome()], [game.outcome()], fit_name(game.ending()))
