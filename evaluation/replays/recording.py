"""Plays one game, and records it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from envs.agents.bots import RANDOM
from envs.agents.loading import PRETRAINED, AgentSource
from envs.agents.protocol import choose_actions
from envs.agents.streams import Purpose, Streams
from envs.errors import SparringError, whole_number
from envs.masks import is_legal
from envs.views.reading import MAX_SEED
from evaluation.replays.files import check_target
from evaluation.replays.games import Game, make_header, open_game
from evaluation.replays.players import Player, describe_move, own_options, seat_players
from evaluation.replays.positions import ending_of, picture_of, position_of
from evaluation.replays.replay import Replay
from evaluation.replays.schema import MAX_SEATS
from evaluation.replays.writer import Writer


class Recording:
    """A game in play. Unless `every_step` is set, its replay holds the last position alone."""

    def __init__(
        self, game: Game, players: Sequence[Player], seed: int, every_step: bool = True
    ) -> None:
        self.batch, self.players, self.steps = game.batch, list(players), 0
        seeds = np.array([whole_number("seed", seed, 0, MAX_SEED)], np.uint64)
        seats = whole_number("The number of seats", self.batch.spec.seats, 1, MAX_SEATS)
        header = make_header(
            game.name,
            game.options or {},
            seed=seed,
            players=[player.name for player in players],
            pace=self.batch.render_fps,
            made_by="user" if game.options is None else "id",
            engine=self.batch.spec.engine,
        )
        self._writer, self._every_step = Writer(header), every_step
        self.replay = self._writer.replay
        self._draw = partial(picture_of, self.batch)
        self._returns = np.zeros(seats)
        self._streams = Streams(1, seats, Purpose.RECORDED)
        self._streams.seed(np.ones(1, np.bool_), seeds)
        self.batch.reset(seeds=seeds)

    @property
    def is_over(self) -> bool:
        return self.replay.ending is not None

    def step(self, own_action: Sequence[int] | None = None) -> None:
        """Plays a move of each acting seat, or starts the game's next episode.

        `own_action` is for the seat that has no agent.
        """
        batch, out = self.batch, self.batch.buffers
        actions = self._choose(own_action)
        if self._every_step:
            step = position_of(batch)
            step.moves = [
                describe_move(batch, seat, actions[0, seat], self.players[seat].agent)
                for seat in np.flatnonzero(out.acting[0]).tolist()
            ]
            self._writer.add(step, self._draw)
        if out.ended[0]:
            batch.reset()
        else:
            batch.step(actions)
        self.steps += 1
        self._returns += out.rewards[0]
        if (out.ended[0] and out.game_over[0]) or self._writer.is_full:
            self.end()

    def end(self) -> None:
        """Ends the replay here, whether or not the game has ended."""
        if not self.is_over:
            self._writer.add(position_of(self.batch), self._draw, is_last=True)
            self._writer.end(ending_of(self.batch, self._returns, self.replay.header.players))

    def _choose(self, own_action: Sequence[int] | None) -> np.ndarray:
        batch, spec, out = self.batch, self.batch.spec, self.batch.buffers
        actions = np.zeros((1, spec.seats, len(spec.components)), np.int64)
        for player in {id(each): each for each in self.players}.values():
            wanted = out.acting & [each is player for each in self.players]
            if not wanted.any():
                continue
            if player.agent is None:
                assert own_action is not None
                actions[wanted] = own_action
            else:
                actions += choose_actions(player.agent, batch, wanted, self._streams)
            legal = is_legal(spec, out.masks[wanted], actions[wanted])
            for seat in np.flatnonzero(wanted)[~legal]:
                raise SparringError(
                    f"At step {self.steps}, {player.name} in seat {seat} chose the illegal action "
                    f"{actions[0, seat].squeeze().tolist()}. It must follow its mask."
                )
        return actions


class Recorder(Protocol):
    replay: Replay
    steps: int

    def end(self) -> None: ...


@contextlib.contextmanager
def saving(recorder: Recorder, files: Sequence[Path]) -> Iterator[None]:
    """Saves the game as far as it went, also after Ctrl+C or a fault, unless nobody moved."""
    try:
        yield
    except BaseException:
        with contextlib.suppress(Exception):  # The first fault is the one to report.
            _save(recorder, files)
        raise
    _save(recorder, files)


def _save(recorder: Recorder, files: Sequence[Path]) -> None:
    recorder.end()
    for file in files if recorder.steps else ():
        recorder.replay.save(file)


def seat_everyone(game: Game, agent: Any, opponent: Any, seat: int) -> list[Any]:
    seats = game.batch.spec.seats
    whole_number("seat", seat, 0, seats - 1)
    if seats == 1 and not (isinstance(opponent, str) and opponent == RANDOM):
        raise SparringError("This env has one seat, so no opponent can play. Leave it out.")
    return [agent if each == seat else opponent for each in range(seats)]


def record_game(
    env: Any,
    agent: AgentSource = PRETRAINED,
    opponent: AgentSource = RANDOM,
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
        opponent: Who plays all the other seats.
        seat: The agent's.
        seed: The env's, as `reset` takes it. It also seeds the players' choices.
        options: The env's options, or the keywords of the function that builds it.
        greedy: Whether a model that is named here plays its likeliest action, or samples one.
        save_to: A file for the replay, or a `.html` page or a `.gif` of it.
    """
    files = [] if save_to is None else [check_target(save_to, "save_to")]
    chosen = own_options(env, agent) | dict(options or {})
    with open_game(env, chosen, [agent, opponent]) as game:
        players = seat_players(game, seat_everyone(game, agent, opponent, seat), greedy)
        return play_through(Recording(game, players, seed), files)


def play_through(recording: Recording, files: Sequence[Path]) -> Replay:
    with saving(recording, files):
        while not recording.is_over:
            recording.step()
    return recording.replay
