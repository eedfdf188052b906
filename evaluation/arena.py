"""The one game loop, and `play`, which scores an agent with it on fixed seeds."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from envs.agents.bots import RANDOM, Bot, name_of
from envs.agents.loading import AgentSource, as_agent, options_for
from envs.agents.protocol import Agent, choose_actions
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.errors import SparringError, whole_number
from envs.masks import is_legal
from envs.registry import affordable_slots, is_native
from envs.seeds import SeedRange, draw_seeds, in_seat_order
from envs.sources import Source, open_batch
from envs.wrappers import Opponents
from evaluation.playing_out import play_out
from evaluation.results import Results

NATIVE_SLOTS, PYTHON_SLOTS = 512, 32
MAX_EPISODES = 100_000_000
EVERY_GAME = slice(None)


class Stopped(Exception):
    """`stop()` was true before the last game had ended. The short games alone would mislead."""


class Observer:
    """Watches an arena's games. Override what you need."""

    def on_start(self, arena: Arena, fresh: np.ndarray) -> None:
        """The slots that `fresh` marks have just been reset to new games."""

    def before_step(self, arena: Arena, actions: np.ndarray) -> None:
        """The batch still shows the position in which `actions[slot, seat]` were chosen.

        Writing into `actions` changes what is played.
        """

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        """The batch shows the step's result, and no slot has been reset yet.

        `arena.playing` marks the slots that moved, and `over` those whose game has ended.
        """


class Arena:
    """The game loop: whole games in a batch's slots, with an agent in each seat.

    A game follows from its seed alone, the agents' random choices included. An agent that fills
    several seats is asked for all of them at once, and `agents` may change between steps.
    """

    def __init__(
        self,
        batch: Batch,
        agents: Sequence[Agent],
        observers: Sequence[Observer] = (),
        *,
        purpose: Purpose = Purpose.AGENT,
        reset_options: Mapping[str, Any] | None = None,
    ) -> None:
        seats = batch.spec.seats
        if len(agents) != seats:
            raise SparringError(
                f"The batch has {seats} seats, and there are {len(agents)} agents. Give an agent "
                "for each seat, or make a batch of one seat with open_batch."
            )
        self.batch, self.agents, self.observers = batch, list(agents), list(observers)
        #: By slot: whether a game is in progress, its number in the order of starting, its seed,
        #: and the steps that it has had.
        self.playing = np.zeros(batch.slots, np.bool_)
        self.games = np.zeros(batch.slots, np.int64)
        self.seeds = np.zeros(batch.slots, np.uint64)
        self.steps = np.zeros(batch.slots, np.int64)
        #: [slot, seat]: the game's rewards so far.
        self.returns = np.zeros((batch.slots, seats))
        self.started = 0
        self._streams = Streams(batch.slots, seats, purpose)
        self._reset_options = reset_options

    def start(self, seeds: Iterable[int]) -> np.ndarray:
        """Starts a game in each free slot while `seeds` last, and returns those slots in order."""
        free = np.flatnonzero(~self.playing)
        taken = np.fromiter(itertools.islice(seeds, len(free)), np.uint64)
        slots = free[: len(taken)]
        if len(slots):
            fresh = np.zeros_like(self.playing)
            fresh[slots], self.seeds[slots] = True, taken
            self.batch.reset(fresh, self.seeds, self._reset_options)
            self._streams.seed(fresh, self.seeds)
            self.games[slots] = self.started + np.arange(len(slots))
            self.started += len(slots)
            self.playing[slots], self.steps[slots], self.returns[slots] = True, 0, 0
            for observer in self.observers:
                observer.on_start(self, fresh)
        return slots

    def step(self) -> np.ndarray:
        """Plays a move of every acting seat, and returns `over[slot]`: the games that it ended.

        A game of several episodes goes on to its next one.
        """
        batch, out, playing = self.batch, self.batch.buffers, self.playing
        actions = self._choose(out.acting & playing[:, None])
        for observer in self.observers:
            observer.before_step(self, actions)
        batch.step(actions, playing)
        self.steps += playing
        np.add(self.returns, out.rewards, out=self.returns, where=playing[:, None])
        ended = playing & out.ended
        over = ended & out.game_over
        for observer in self.observers:
            observer.after_step(self, over)
        self.playing = playing & ~over
        if (between_episodes := ended & ~over).any():
            batch.reset(between_episodes)
        return over

    def play(self, seeds: Iterable[int]) -> Iterator[np.ndarray]:
        """Plays a game for each seed, which may never run out. Yields what each `step` returns."""
        seeds = iter(seeds)
        self.start(seeds)
        while self.playing.any():
            over = self.step()
            yield over
            if over.any():
                self.start(seeds)

    def _choose(self, acting: np.ndarray) -> np.ndarray:
        actions = None
        for agent in {id(agent): agent for agent in self.agents}.values():
            wanted = acting & [each is agent for each in self.agents]
            chosen = choose_actions(agent, self.batch, wanted, self._streams)
            if not (isinstance(agent, Bot) and agent.follows_mask):
                self._check_legal(agent, wanted, chosen)
            actions = chosen if actions is None else actions + chosen
        assert actions is not None
        return actions

    def _check_legal(self, agent: Agent, wanted: np.ndarray, actions: np.ndarray) -> None:
        legal = is_legal(self.batch.spec, self.batch.buffers.masks[wanted], actions[wanted])
        if not legal.all():
            slot, seat = np.argwhere(wanted)[legal.argmin()]
            raise SparringError(
                f"At step {self.steps[slot]}, {name_of(agent)} in seat {seat} chose the illegal "
                f"action {actions[slot, seat].squeeze().tolist()}. It must follow its mask."
            )


class _Scorer(Observer):
    """Fills in the results of the first seat."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        results, out = self._results, arena.batch.buffers
        results.moves[arena.games[arena.playing]] += out.elapsed[arena.playing]
        if not over.any():
            return
        games = arena.games[over]
        results.outcomes[games] = out.outcomes[over, 0]
        results.returns[games] = arena.returns[over, 0]
        results.truncated[games] = out.truncated[over]
        results.stats[games] = out.stats[over]
        for slot in np.flatnonzero(over & out.failed).tolist():
            results.failures[int(arena.games[slot])] = arena.batch.failure(slot)


def play_games(
    batch: Batch,
    agent: Agent,
    seeds: np.ndarray,
    *,
    reset_options: Mapping[str, Any] | None = None,
    stop: Callable[[], bool] | None = None,
    progress: Callable[[int], object] | None = None,
) -> Results:
    """Plays one whole game for each seed, in a one-seat batch of any size.

    `stop` is asked before each step, and `progress` is told of each number of games that end.
    """
    results = Results.blank(batch.spec, seeds)
    arena = Arena(batch, [agent], [_Scorer(results)], reset_options=reset_options)
    _check(stop)
    for over in arena.play(seeds):
        if progress is not None and over.any():
            progress(int(over.sum()))
        if arena.started < len(seeds) or arena.playing.any():
            _check(stop)
    return results


def _check(stop: Callable[[], bool] | None) -> None:
    if stop is not None and stop():
        raise Stopped


def play(
    agent: AgentSource,
    env: Source,
    episodes: int,
    *,
    seed: int = 0,
    seed_range: SeedRange = SeedRange.TEST,
    options: Mapping[str, Any] | None = None,
    reset_options: Mapping[str, Any] | None = None,
    opponent: AgentSource | None = RANDOM,
    threads: int = 1,
    workers: int = 0,
    part: slice = EVERY_GAME,
    stop: Callable[[], bool] | None = None,
    progress: Callable[[int], object] | None = None,
) -> Results:
    """Opens `env` as `open_batch` does, and plays `episodes` whole games of `seed_range` in it.

    `agent` is a name, a path (played greedily), an agent, or a function `(observation, mask)`.
    With `part`, only those of the games are played.
    """
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    seeds = draw_seeds(seed_range, whole_number("seed", seed, 0), episodes)
    max_slots = affordable_slots(env, NATIVE_SLOTS) if is_native(env) else PYTHON_SLOTS
    with open_batch(
        env,
        min(len(seeds[part]), max_slots),
        threads=threads,
        workers=workers,
        opponent=opponent,
        options=options_for(agent, env, options or {}),
    ) as batch:
        player = as_agent(agent, batch, env, greedy=True)
        if isinstance(batch, Opponents):
            seeds = in_seat_order(seeds, batch.inner.spec.seats)
        seeds = seeds[part]
        if not reset_options and (
            results := play_out(batch, player, seeds, threads, lambda: _check(stop), progress)
        ):
            return results
        return play_games(
            batch, player, seeds, reset_options=reset_options, stop=stop, progress=progress
        )
