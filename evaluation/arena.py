"""The one game loop, and `play`, which scores an agent with it on fixed seeds."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from envs.agents.bots import BuiltInBot, RandomBot
from envs.agents.loading import AgentSource, as_agent, options_for, slots_for
from envs.agents.mix import Itself, Mix
from envs.agents.protocol import Agent, choose_by_seat, forfeited_slots, name_of
from envs.agents.streams import Forfeit, Purpose, Streams
from envs.batch import Batch
from envs.errors import SparringError, whole_number
from envs.masks import is_legal
from envs.registry import affordable_slots, is_native
from envs.seeds import SeedRange, draw_seeds, in_seat_order
from envs.sources import SCRIPT, Source, open_batch
from envs.wrappers import Opponents
from evaluation.breakdowns import Tally
from evaluation.results import SEAT_BITS, Forfeited, Results, is_one_a_seat

NATIVE_SLOTS, PYTHON_SLOTS = 512, 32
MAX_EPISODES = 100_000_000
EVERY_GAME = slice(None)
#: Where the env plays whole games by itself, `stop` is checked after this many.
GAMES_PER_ROUND = 256
#: Odd, so that no earlier action drops out of a game's hash.
ACTION_FACTOR = 1_000_003
MAX_OPENING = 1000
#: Events are added up in bulk, once there are this many.
MAX_WAITING_EVENTS = 50_000


class Stopped(Exception):
    """`stop()` was true before the last game ended. Partial results would favour short games."""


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
        self.streams = Streams(batch.slots, seats, purpose)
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
            self.streams.seed(fresh, self.seeds)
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
        acting = out.acting & playing[:, None]
        actions = choose_by_seat(self.agents, batch, acting, self.streams)
        if not all(getattr(agent, "follows_mask", False) for agent in self.agents):
            self._check_legal(acting, actions)
        for observer in self.observers:
            observer.before_step(self, actions)
        batch.step(actions, playing)
        if forfeits := self.streams.forfeits:
            for slot in forfeited_slots(forfeits, out, playing):
                out.award(slot, self._outcomes_of_forfeit(slot))
        self.steps += playing
        np.add(self.returns, out.rewards, out=self.returns, where=playing[:, None])
        ended = playing & out.ended
        over = ended & out.game_over
        for observer in self.observers:
            observer.after_step(self, over)
        if np.count_nonzero(ended):
            self.playing = playing & ~over
            if (between_episodes := ended & ~over).any():
                batch.reset(between_episodes)
                self.streams.begin(between_episodes)
        return over

    def play(self, seeds: Iterable[int]) -> Iterator[np.ndarray]:
        """Plays a game for each seed, which may never run out. Yields what each `step` returns."""
        seeds = iter(seeds)
        with closing(self):
            self.start(seeds)
            while np.count_nonzero(self.playing):  # Much quicker than `any` on a few slots.
                over = self.step()
                yield over
                if np.count_nonzero(over):
                    self.start(seeds)

    def close(self) -> None:
        """Ends its agents' processes. The batch stays open."""
        self.streams.close()

    def forfeits(self, slot: int) -> dict[int, Forfeit]:
        """By seat: the agents that have forfeited the slot's game."""
        return {seat: each for (at, seat), each in self.streams.forfeits.items() if at == slot}

    def _outcomes_of_forfeit(self, slot: int) -> np.ndarray:
        """An agent loses in all its seats, unless it has them all. Several that remain draw."""
        seats = [*self.forfeits(slot)]
        lost = np.array([any(each is self.agents[at] for at in seats) for each in self.agents])
        if lost.all():
            lost = np.isin(range(len(lost)), seats)
        return np.where(lost, -1, int(np.count_nonzero(~lost) == 1))

    def _check_legal(self, acting: np.ndarray, actions: np.ndarray) -> None:
        legal = is_legal(self.batch.spec, self.batch.buffers.masks[acting], actions[acting])
        if not legal.all():
            slot, seat = np.argwhere(acting)[legal.argmin()]
            raise SparringError(
                f"At step {self.steps[slot]}, {name_of(self.agents[seat])} in seat {seat} chose "
                f"the illegal action {actions[slot, seat].squeeze().tolist()}. It must follow its "
                "mask."
            )


class _Scorer(Observer):
    """Fills in the results of the first seat."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        results, out = self._results, arena.batch.buffers
        results.moves[arena.games[arena.playing]] += out.elapsed[arena.playing]
        if results.rounds is not None and np.count_nonzero(ended := arena.playing & out.ended):
            term = results.spec.reward_terms.index(str(results.spec.round_term))
            results.rounds[arena.games[ended], 0] += out.reward_terms[ended, 0, term] > 0
            results.rounds[arena.games[ended], 1] += 1
        if not np.count_nonzero(over):
            return
        games = arena.games[over]
        results.outcomes[games] = out.outcomes[over, 0]
        results.returns[games] = arena.returns[over, 0]
        results.truncated[games] = out.truncated[over]
        results.stats[games] = out.stats[over]
        for slot in np.flatnonzero(over & out.failed).tolist():
            results.failures[int(arena.games[slot])] = arena.batch.failure(slot)
        self._note_forfeits(arena, over)
        if isinstance(batch := arena.batch, Opponents):
            assert results.seats is not None and results.members is not None
            results.seats[games] = batch.seats[over, 0]
            if isinstance(mix := batch.opponent, Mix):
                results.members[games] = [name_of(mix.members[each]) for each in mix.drawn[over]]

    def _note_forfeits(self, arena: Arena, over: np.ndarray) -> None:
        batch = arena.batch
        sides = {"agent": arena.streams.forfeits}
        if isinstance(batch, Opponents):
            ours = sides["agent"].items()
            sides["agent"] = {(slot, int(batch.seats[slot, 0])): each for (slot, _), each in ours}
            sides["opponent"] = dict(batch.forfeits)
        elif batch.spec.score_name == "return":
            # Where steps cost something, a game that is cut short would have the best return.
            for name, reason in arena.streams.forfeits.values():
                raise SparringError(
                    f"{name} {reason}. Half a game has no score in this env, so fix the agent."
                )
        for side, forfeits in sides.items():
            for (slot, seat), forfeit in forfeits.items():
                if over[slot]:
                    game = int(arena.games[slot])
                    self._results.forfeits.append(Forfeited(game, seat, side, *forfeit))


class _Counter(Observer):
    """Adds up the events of each of a batch's breakdowns."""

    def __init__(self, batch: Batch) -> None:
        self._tallies = [Tally(kind) for kind in batch.breakdowns]
        self._waiting: list[list[np.ndarray]] = [[] for _ in self._tallies]
        self._count = 0

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        if not np.count_nonzero(over):
            return
        for tally, waiting in zip(self._tallies, self._waiting, strict=True):
            events = arena.batch.events(tally.kind, over.nonzero()[0]).astype(np.float64)
            events[:, 0] = arena.games[events[:, 0].astype(np.int64)]
            waiting.append(events)
            self._count += len(events)
        if self._count >= MAX_WAITING_EVENTS:
            self.tallies()

    def tallies(self) -> list[Tally]:
        for tally, waiting in zip(self._tallies, self._waiting, strict=True):
            if waiting:
                tally.add(np.concatenate(waiting))
            waiting.clear()
        self._count = 0
        return self._tallies


class _Tracer(Observer):
    """Finds `Results.traces`. Once two games from one seat have differed, it does nothing more."""

    def __init__(self, batch: Opponents, games: int) -> None:
        self.traces: np.ndarray | None = np.zeros(games, np.uint64)
        self._batch, self._actions = batch, np.zeros(batch.slots, np.int64)
        self._distinct: set[int] = set()
        #: Random, by byte of a game's last row.
        self._factors: np.ndarray | None = None

    def on_start(self, arena: Arena, fresh: np.ndarray) -> None:
        self._actions[fresh] = 0

    def before_step(self, arena: Arena, actions: np.ndarray) -> None:
        if self.traces is not None:
            self._actions *= ACTION_FACTOR
            whole = actions.view(np.int32) if actions.dtype == np.float32 else actions
            self._actions += whole.sum(axis=(1, 2), dtype=np.int64)

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        if self.traces is None or not np.count_nonzero(over):
            return
        out, slots = self._batch.buffers, over.nonzero()[0]
        arrays = self._actions, arena.steps, arena.returns, out.outcomes, *out.observations.values()
        rows = np.hstack([each[slots].reshape(len(slots), -1).view(np.uint8) for each in arrays])
        if self._factors is None:
            self._factors = draw_seeds(SeedRange.TRAINING, 0, rows.shape[1])
        hashes = np.einsum("ij,j->i", rows, self._factors) << np.uint64(SEAT_BITS)
        traces = hashes | self._batch.seats[slots, 0].astype(np.uint64)
        self.traces[arena.games[slots]] = traces
        self._distinct.update(traces.tolist())
        if not is_one_a_seat(self._distinct):
            self.traces = None


def play_games(
    batch: Batch,
    agent: Agent,
    seeds: np.ndarray,
    *,
    reset_options: Mapping[str, Any] | None = None,
    opening: int = 0,
    stop: Callable[[], bool] | None = None,
    progress: Callable[[int], object] | None = None,
) -> Results:
    """Plays one whole game for each seed, in a one-seat batch of any size.

    `stop` is asked before each step, and `progress` is told of each number of games that end.
    """
    results, tracer = _blank_results(batch, seeds), None
    if isinstance(batch, Opponents):
        batch.opening, tracer = opening, _Tracer(batch, len(seeds))
        if isinstance(batch.opponent, Itself):
            batch.opponent.agent = agent
    counter = _Counter(batch) if batch.breakdowns else None
    observers = [each for each in (_Scorer(results), tracer, counter) if each]
    arena = Arena(batch, [agent], observers, reset_options=reset_options)
    _check(stop)
    with closing(arena):
        for over in arena.play(seeds):
            if progress is not None and (ended := np.count_nonzero(over)):
                progress(int(ended))
            if stop is not None and (arena.started < len(seeds) or arena.playing.any()):
                _check(stop)
    results = replace(results, tallies=counter.tallies()) if counter else results
    return replace(results, traces=tracer.traces, opening=opening) if tracer else results


def _blank_results(batch: Batch, seeds: np.ndarray) -> Results:
    if not isinstance(batch, Opponents):
        return Results.blank(batch.spec, seeds, batch.spec.opponent)
    # A league's mix changes its name as it trains, and the spec has only its first.
    blank = Results.blank(batch.spec, seeds, name := name_of(batch.opponent))
    seats, members = np.zeros(len(seeds), np.int32), np.full(len(seeds), name, object)
    return replace(blank, seats=seats, members=members)


def _can_play_out(batch: Opponents, agent: Agent) -> bool:
    built_in = all(type(each) in (BuiltInBot, RandomBot) for each in (agent, batch.opponent))
    return built_in and batch.inner.plays_out


def _play_out(
    batch: Opponents,
    agent: Agent,
    seeds: np.ndarray,
    threads: int,
    stop: Callable[[], bool] | None,
    progress: Callable[[int], object] | None,
) -> Results:
    """What `play_games` would give between built-in agents, played inside the engine."""
    seats = batch.inner.spec.seats
    results = replace(
        _blank_results(batch, seeds), seats=(seeds % np.uint64(seats)).astype(np.int32)
    )

    def play_share(games: np.ndarray) -> None:
        for game in games:
            seat = int(seeds[game]) % seats
            names = [name_of(agent if each == seat else batch.opponent) for each in range(seats)]
            played = batch.inner.play_out(int(seeds[game]), names)
            results.outcomes[game] = played.outcomes[seat]
            results.returns[game] = played.returns[seat]
            results.moves[game], results.stats[game] = played.moves, played.stats

    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(seeds), GAMES_PER_ROUND):
            _check(stop)
            games = np.arange(first, min(first + GAMES_PER_ROUND, len(seeds)))
            list(pool.map(play_share, np.array_split(games, threads)))
            if progress is not None:
                progress(len(games))
    return results


def _check(stop: Callable[[], bool] | None) -> None:
    if stop is not None and stop():
        raise Stopped


def usual_slots(env: Source) -> int:
    """The most games that an evaluation plays side by side."""
    return affordable_slots(env, NATIVE_SLOTS) if is_native(env) else PYTHON_SLOTS


def game_seeds(seed_range: SeedRange, seed: int, episodes: int) -> np.ndarray:
    """`draw_seeds`, for numbers that a user gave."""
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    return draw_seeds(seed_range, whole_number("seed", seed, 0), episodes)


def play(
    agent: AgentSource,
    env: Source,
    episodes: int,
    *,
    seed: int = 0,
    seed_range: SeedRange = SeedRange.TEST,
    options: Mapping[str, Any] | None = None,
    reset_options: Mapping[str, Any] | None = None,
    opponent: AgentSource | None = None,
    opening: int = 0,
    threads: int = 1,
    workers: int = 0,
    part: slice = EVERY_GAME,
    impatient: bool = False,
    stop: Callable[[], bool] | None = None,
    progress: Callable[[int], object] | None = None,
) -> Results:
    """Opens `env` as `open_batch` does, and plays `episodes` whole games of `seed_range` in it.

    `agent` is a name, a model's path, an agent, or a function `(observation, mask)`.
    Unless it is given, `opponent` is the game's script whichever agent plays, so that any two
    results can be compared. Each game starts with `opening` random moves. With `part`, only those
    of the games are played. If `impatient`, an opponent that has hung gets less time.
    """
    seeds = game_seeds(seed_range, seed, episodes)
    opening = whole_number("opening", opening, 0, MAX_OPENING)
    with open_batch(
        env,
        min(len(seeds[part]), slots_for([agent, opponent], usual_slots(env))),
        threads=threads,
        workers=workers,
        opponent=SCRIPT if opponent is None else opponent,
        options=options_for(agent, env, options or {}),
    ) as batch:
        player = as_agent(agent, batch, env, greedy=None)
        if isinstance(batch, Opponents):
            seeds = in_seat_order(seeds, batch.inner.spec.seats)
            if impatient:
                batch.be_impatient()
        elif opening:
            raise SparringError("This env has one seat, so it has no opening. Leave that out.")
        seeds = seeds[part]
        is_plain = not (reset_options or opening)
        if isinstance(batch, Opponents) and _can_play_out(batch, player) and is_plain:
            results = _play_out(batch, player, seeds, threads, stop, progress)
        else:
            start: dict[str, Any] = {"reset_options": reset_options, "opening": opening}
            results = play_games(batch, player, seeds, **start, stop=stop, progress=progress)
    if opponent is None or not isinstance(batch, Opponents):
        return results
    return replace(results, opponent=name_of(opponent))  # As the user wrote it.
