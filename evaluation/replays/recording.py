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
from envs.agents.thoughts import usual_thought
from envs.batch import Batch
from envs.checks import MAX_SEED
from envs.errors import SparringError, whole_number
from envs.masks import is_hand_over
from envs.pictures import Picture
from envs.pictures.plain import text_picture
from envs.play import Ask, Menu, TextGame
from envs.story import Beat, Teller
from evaluation.arena import Arena, Observer
from evaluation.progress import progress_bar
from evaluation.replays.games import (
    OpenEnv,
    Player,
    fill_seats,
    load_player,
    open_env,
    play_of,
    teller_of,
)
from evaluation.replays.replay import Replay, Writer, check_target, make_header
from evaluation.replays.schema import MAX_SEATS, Ending, Header, Move, Scene, Side, Step, fit_name
from evaluation.replays.stories import stored_move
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
        return EnvRecording(opened, players, seed, you=seat).play(files)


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
    """`you` is the user's own seat.

    `keeps` makes a time-lapse, which cannot be played back: it says from a position's beat whether
    to record it. It must keep the first, and the end of an episode is always kept.
    """

    def __init__(
        self,
        env: OpenEnv,
        players: Sequence[Player],
        seed: int,
        every_step: bool = True,
        you: int | None = 0,
        keeps: Callable[[Beat], bool] = lambda beat: True,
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
        # A game's own teller must see every position.
        own = teller_of(env)
        self._teller = (own if every_step else Teller)(batch, header.players, you)
        self._get_raw_move = play_of(env.source).get_raw_move
        #: By seat: the rewards of the positions that were left out since the last that was kept.
        self._keeps, self._unpaid = keeps, np.zeros(batch.spec.seats, np.float32)
        #: The arena's steps, and one for each end of an episode within the game.
        self.steps = 0
        #: From the first step whose raw move the game is still filling in.
        self._waiting: deque[tuple[Step | Scene, Picture, Beat]] = deque()
        agents = [player.agent for player in players]
        self.arena = Arena(batch, agents, [self], purpose=Purpose.RECORDED)
        self.arena.start([seed])
        header.you, header.chapter_name = you, fit_name(self._teller.chapter_name)
        header.sides = [
            Side(fit_name(name), colour, fit_name(note))
            for name, colour, note in own.named_sides or self._teller.sides()
        ]
        super().__init__(header, every_step)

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
        self._is_between_episodes = False
        self.arena.step()
        if self._is_between_episodes:  # The arena has since reset the batch.
            self._add_scenes()
        if self._writer.is_full:
            self.end()

    def before_step(self, arena: Arena, actions: np.ndarray) -> None:
        seats = np.flatnonzero(arena.batch.buffers.acting[0]).tolist()
        self._add({seat: actions[0, seat] for seat in seats})

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        self._add_scenes()
        if over[0] or self._writer.is_full:
            self.end()
        elif arena.batch.buffers.ended[0]:
            self._add({})
            self._is_between_episodes = True

    def _add_scenes(self) -> None:
        for scene in self._teller.scenes():
            if not self._keeps(scene.beat):
                continue
            move = stored_move(scene.seat, [], scene.move, scene.thought)
            move.player = fit_name(scene.player)
            self._waiting.append((Scene([move] if scene.move else []), scene.draw(), scene.beat))
            self._write(until=self._is_filling)

    def _add(self, actions: Mapping[int, np.ndarray]) -> None:
        """The position, and the actions played in it, by seat. The end of an episode has none."""
        self.steps += 1
        if not self._every_step:
            return
        beat = self._teller.beat()
        if actions and not self._keeps(beat):
            self._unpaid += self.arena.batch.buffers.rewards[0]
            return
        step = self._position()
        step.moves = [self._describe(seat, action) for seat, action in actions.items()]
        if self._waiting or self._is_filling(step):
            self._waiting.append((step, self._draw(actions), beat))
            self._write(until=self._is_filling)
        else:
            self._writer.add(step, partial(self._draw, actions), beat)

    def _position(self) -> Step:
        step = position_of(self.arena.batch)
        if np.count_nonzero(self._unpaid):
            step.rewards = _figures(self._unpaid + self.arena.batch.buffers.rewards[0])
            self._unpaid[:] = 0
        return step

    def _describe(self, seat: int, action: np.ndarray) -> Move:
        teller, batch, agent = self._teller, self.arena.batch, self.arena.agents[seat]
        usual = usual_thought(teller, agent, seat, action, self._memories[seat])
        name, thought = teller.move_name(seat, action), teller.thought(agent, seat, action, usual)
        values, reals = np.split(action, [len(batch.spec.components)])
        move = stored_move(seat, values.astype(np.int64).tolist(), name, thought)
        move.reals = reals.tolist()
        if self._get_raw_move and is_hand_over(batch.spec, np.array(move.action)):
            move.raw = self._get_raw_move(batch, seat)
        return move

    def _draw(self, actions: Mapping[int, np.ndarray]) -> Picture:
        """An env that cannot draw gets a picture of the reason, and of the observation."""
        try:
            return self._teller.picture(actions)
        except (SparringError, gym.error.DependencyNotInstalled) as error:
            return text_picture(f"{error}\n\n{observation_text(self.arena.batch)}")

    def _is_filling(self, position: Step | Scene) -> bool:
        get, batch = self._get_raw_move, self.arena.batch
        return bool(get and any(move.raw is get(batch, move.seat) for move in position.moves))

    def _write(self, until: Callable[[Step | Scene], bool] = lambda position: False) -> None:
        while self._waiting and not (until(self._waiting[0][0]) or self._writer.is_full):
            position, picture, beat = self._waiting.popleft()
            self._writer.add(position, lambda: picture, beat)  # noqa: B023 - it is called at once

    def end(self) -> None:
        if self.is_over:
            return
        batch, header, teller = self.arena.batch, self.replay.header, self._teller
        self.arena.close()
        with contextlib.closing(teller):
            self._write()
            draw = partial(self._draw, {})
            self._writer.add(self._position(), draw, teller.beat(), is_last=True)
            names = [
                f"{player} ({side.name})" if len(header.sides) > 1 else player
                for player, side in zip(header.players, header.sides, strict=True)
            ]
            ending = ending_of(batch, self.arena.returns[0], names)
            if (forfeits := self.arena.forfeits(0)) and max(ending.outcomes) > 0:
                ending.reason = fit_name(f"So {ending.summary}")
            for seat, forfeit in forfeits.items():
                ending.summary = fit_name(f"{header.players[seat]} forfeited: {forfeit.reason}.")
                ending.forfeited = True
            if not (ending.forfeited or ending.state == "stopped" or batch.buffers.failed[0]):
                ending.reason = fit_name(teller.reason())
        self._writer.end(ending)


def position_of(batch: Batch) -> Step:
    """A step with no moves: checksums of the position, and the rewards for reaching it."""
    out = batch.buffers
    acting, seen = out.acting[0], 0
    for array in out.observations.values():
        seen = zlib.crc32(array[0, acting].tobytes(), seen)
    legal = zlib.crc32(out.masks[0, acting].tobytes(), zlib.crc32(acting.tobytes()))
    return Step(seen, legal, _figures(out.rewards[0]) if out.rewards[0].any() else [])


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
    if winners := [players[seat] for seat, outcome in enumerate(outcomes) if outcome > 0]:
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
        header.sides, header.you, header.chapter_name = [Side(*game.side)], 0, game.chapter_name
        super().__init__(header, every_step)
        self._game, self._ask = game, ask

    def step(self) -> None:
        if self._writer.is_full or not (menu := self._game.menu()):
            return self.end()
        picks = self._ask(menu)
        if self._every_step:
            step, name = menu_position(menu), ", ".join(menu.labels[pick] for pick in picks)
            step.moves = [Move(0, picks, fit_name(name or "None"))]
            self._writer.add(step, partial(self._game.picture, picks), self._game.beat())
        self._game.choose(picks)

    def end(self) -> None:
        if not self.is_over:
            step = menu_position(self._game.menu())
            self._writer.add(step, self._game.picture, self._game.beat(), is_last=True)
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
