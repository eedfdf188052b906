"""Stores an agent's demonstrations. This module loads no torch."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from envs.agents.bots import RANDOM
from envs.agents.exported import describe_spaces
from envs.agents.loading import as_agent, is_name, options_for, slots_for
from envs.agents.mix import SELF
from envs.agents.names import agent_file, match_env
from envs.agents.protocol import Agent, choose_actions, name_of
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.buffers import OBSERVATIONS
from envs.checks import MAX_THREADS
from envs.masks import is_hand_over
from envs.options import for_report
from envs.registry import affordable_slots, is_native
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_batch
from envs.wrappers import without_waits
from evaluation.arena import PYTHON_SLOTS, Arena, Observer
from evaluation.display import Shown
from evaluation.parallel import Pool, open_pool
from evaluation.results import WINS_SUFFIX
from evaluation.values import find_env
from harnesses import kinds
from harnesses.command import flag, read_keywords
from harnesses.kinds import count, optional
from training.clock import Clock
from training.console import Console
from training.experiments import Experiment, allowing_drift, input_digests
from training.export.shipping import env_of, find_export
from training.imitate import shards
from training.imitate.shards import ACTIONS, FIXED, MASKS, Collection, Ending, Game, Manifest
from training.opponents import has_opponent
from training.runs.locking import check_free, locked
from training.settings.layers import merge, save_dir_for
from training.settings.schedules import WHOLE_RUN
from training.settings.schema import some_settings
from training.settings.stored import inherit, to_json
from training.stopping import Abandoned, Stop

DEMONSTRATIONS = Path("demonstrations")
DEFAULT_DECISIONS = 100_000
NATIVE_SLOTS = 256
#: When the total is in decisions, the games' length is unknown at first. So only this many may be
#: under way for each one that has ended.
GAMES_PER_ENDED = 8
#: A shard is written once its games take this much room, or have waited this long.
SHARD_BYTES, SHARD_SECONDS = 32 << 20, 60
#: A cluster's jobs grow until each takes about this long, so that starting one costs little.
JOB_SECONDS, MAX_GAMES_IN_JOB = 5, 1024
SECONDS_BETWEEN_UPDATES = 1
NEARLY_ALL = 0.9
LENGTHS = ("decisions", "games", "duration")
#: The limits of a piece of a game. A longer one compresses better, a shorter one shuffles better.
MAX_PIECE_ROWS, MAX_PIECE_BYTES = 64, 1 << 20

CollectShares: Any = some_settings(
    "CollectShares", "env", "env_args", "opponent", "workers", "cluster", "verbose"
)


@dataclass(frozen=True)
class CollectSettings(CollectShares):
    to: str | None = flag(
        None,
        optional(kinds.text("DIR")),
        "The folder. Unset, one for the env under demonstrations/.",
    )
    agent: Any = flag(
        "heuristic", kinds.text_or_code("AGENT"), "The teacher, whose choices are stored."
    )
    decisions: int | None = flag(
        None, optional(count()), "The folder's total. With no length given, 100k."
    )
    games: int | None = flag(None, optional(count()), "The folder's total of whole games.")
    duration: float | None = flag(
        None, optional(kinds.SECONDS), "Starts no game after this long, earlier launches included."
    )
    explore: float = flag(
        0.0,
        kinds.number(0, 1),
        "The share of moves that the explorer plays in the teacher's place.",
    )
    explorer: Any = flag("random", kinds.text_or_code("AGENT"), "Who plays those moves.")
    sample: bool = flag(False, kinds.SWITCH, "A model teaches by sampling, and not greedily.")
    seed: int = flag(0, count(0, 2**32 - 1), "Picks which training games are played.")
    n_envs: int | None = flag(
        None,
        optional(count(1, 2**20), "auto"),
        "Games played side by side. Lower it for a slow teacher, so that games end sooner.",
        aliases=("num_envs",),
    )
    threads: int = flag(1, count(1, MAX_THREADS), "Threads that step a native env.")


def collect(**keywords: Any) -> dict[str, Any]:
    """Plays whole games until the folder holds enough, carrying on from what it has.

    The keywords are the flags of `python -m training.imitate collect`, and the result is its JSON.
    After one Ctrl+C or SIGTERM it saves the games that have ended, and returns.
    """
    folder, before, settings = _read_settings(keywords)
    env, fixed = settings.env, {name: getattr(settings, name) for name in FIXED}
    manifest = Manifest(to_json(fixed), {}, input_digests(fixed, play=not settings.to))
    if before and folder.shards():
        before.experiment().check_same(
            Experiment(to_json(fixed, before.version), manifest.inputs),
            f"{folder.path} was collected",
            "Collect into a new folder with --to: clone takes several.",
        )
        manifest = before
    manifest.settings |= {name: getattr(settings, name) for name in LENGTHS}

    opponent = settings.agent if settings.opponent == SELF else settings.opponent
    usual = affordable_slots(env, NATIVE_SLOTS if is_native(env) else PYTHON_SLOTS)
    slots = settings.n_envs or slots_for([settings.agent, settings.explorer, opponent], usual)
    chosen = {"opponent": opponent, "n_envs": min(slots, settings.games or slots)}
    settings = replace(settings, **chosen)
    with (
        allowing_drift(manifest.experiment().settings, fixed),
        _open_recorder(settings, 1 if settings.cluster else slots) as recorder,
    ):
        batch = recorder.arena.batch
        if manifest is before:
            folder.check_spaces(batch.spec)
        manifest.spaces = describe_spaces(batch.spec)
        with open_pool(cluster=settings.cluster) as pool:
            pool.check_env(env, settings.env_args, opponent)
            with locked(folder.path, "collect", "--to"), Stop() as stop, Clock() as clock:
                folder.write(manifest)
                work = _Collecting(folder, settings, clock)
                work.run(work.play_on(pool) if pool.cluster else work.play_here(recorder), stop)
    return Shown(
        env=for_report(env),
        agent=name_of(settings.agent),
        opponent=name_of(opponent or RANDOM) if has_opponent(batch) else None,
        **work.summary(),
    )


def _read_settings(
    keywords: Mapping[str, Any],
) -> tuple[Collection, Manifest | None, CollectSettings]:
    """The folder, what it was collected with, and the settings of this launch."""
    (given,) = read_keywords([CollectSettings], keywords)
    if "env" in given:
        given["env"] = find_env(given["env"])
    folder = Collection(given.get("to") or DEMONSTRATIONS / save_dir_for(_with_env(given)).name)
    check_free(folder.path, shards.MANIFEST, "--to")
    before = folder.read() if folder.manifest.exists() else None
    if before:
        # The default folder may hold another experiment, so only its totals are inherited.
        names: tuple[str, ...] = FIXED if given.get("to") else ()
        names += () if any(name in given for name in LENGTHS) else LENGTHS
        kept = {name: value for name, value in before.settings.items() if name in names}
        given = merge(inherit(kept, given, folder.path), given)
    (given,) = read_keywords([CollectSettings], _with_env(given))
    asked = CollectSettings(**given)
    given["env_args"] = options_for(asked.agent, asked.env, asked.env_args)
    if not any(given.get(name) for name in LENGTHS):
        given["decisions"] = DEFAULT_DECISIONS
    return folder, before, CollectSettings(**given)


def _with_env(given: Mapping[str, Any]) -> dict[str, Any]:
    """A model teaches in the env that it was trained on, unless another is given."""
    agent = given.get("agent")
    if "env" in given or not isinstance(agent, str | os.PathLike):
        return dict(given)
    if agent_file(agent):
        return {**given, "env": match_env()}
    if is_name(agent) or Path(agent).suffix.lower() == ".zip":
        return dict(given)
    env, options = env_of(
        find_export(agent, None, given.get("env_args")), None, given.get("env_args")
    )
    return {**given, "env": env, "env_args": options}


class _Collecting:
    """Keeps the first games of one list of seeds, as few as reach the total, in the list's order.

    So the games depend on neither the slots nor the cluster, a resume fills in those that are
    missing, and short games are not favoured.
    """

    def __init__(self, folder: Collection, settings: CollectSettings, clock: Clock) -> None:
        self._folder, self._settings, self._clock = folder, settings, clock
        self._console = Console(settings.verbose)
        #: The numbers of the games that are kept, and their totals.
        self._kept: set[int] = set()
        self._decisions = self._wins = 0
        self._saved_seconds, self._saved_at, self._shown_at = 0.0, clock.seconds(), -math.inf
        for index in map(shards.read_index, folder.shards()):
            self._kept.update(index.numbers.tolist())
            self._decisions += len(index.rewards)
            self._wins += int((index.outcomes > 0).sum())
            self._saved_seconds += float(index.seconds[0])
        #: A stop can leave games missing below this number, which are played whatever the total.
        self._min_games = max(self._kept, default=-1) + 1
        self._upcoming = self._missing_games()
        #: The numbers of the games that are begun and not kept, and those of them that have ended.
        self._begun: deque[int] = deque()
        self._ended: dict[int, Game] = {}
        self._ended_decisions = 0
        self._unsaved: list[Game] = []
        self._unsaved_bytes = 0
        #: This launch's counts of `decisions`, `moves` and `raw` moves, and its env's first fault.
        self._moves: Counter[str] = Counter()
        self._failure: str | None = None

    def play_here(self, recorder: Recorder) -> Iterator[list[Game]]:
        """Plays in this process, and yields the games that each step ends."""
        arena = recorder.arena
        while True:
            if free := int((~arena.playing).sum()):
                longest = int(arena.steps.max(initial=0, where=arena.playing))
                recorder.start(self._begin(min(self._wanted(longest), free)))
            if not arena.playing.any():
                return
            arena.step()
            ended, recorder.ended = recorder.ended, []
            yield ended

    def play_on(self, pool: Pool) -> Iterator[list[Game]]:
        """Plays on a cluster, and yields each job's games."""
        settings, cpus = self._settings, max(self._settings.threads, self._settings.workers)
        width = pool.cluster.width(cpus) if pool.cluster else 1
        size = math.ceil((settings.n_envs or 1) / width)

        def next_job() -> list[Game]:
            return self._begin(min(size, math.ceil(self._wanted(workers=width) / width)))

        # More games may be wanted once the last job's have been counted.
        while first := next_job():
            jobs = itertools.chain([first], iter(next_job, []))
            for games, seconds in pool.map(partial(_record, settings), jobs, cpus):
                size = min(math.ceil(len(games) * JOB_SECONDS / seconds), MAX_GAMES_IN_JOB)
                yield games

    def run(self, playing: Iterator[list[Game]], stop: Stop) -> None:
        console = self._console
        held = f", which holds {self._decisions:,} decisions" if self._kept else ""
        console.say(f"Collecting into {self._folder.path}{held}.")
        try:
            with console.showing_progress(self._percent()), contextlib.suppress(Abandoned):
                while not (stop.requested or self._finished):
                    with stop.abandonable():
                        ended = next(playing, [])
                    self._receive(ended)
        finally:
            for number in [] if self._finished else sorted(self._ended):
                self._keep(number)
            self._save()
        if self._failure:
            console.warn(f"A fault in the env cut an episode short: {self._failure}")
        if raw := self._moves["raw"]:
            warning = (
                f"{raw / self._moves['decisions']:.1%} of the teacher's moves were raw ones, "
                "outside the action space. They teach only the value."
            )
            if raw >= NEARLY_ALL * self._moves["moves"]:
                warning += " It made almost no others, so a clone cannot learn its play."
            console.warn(warning)
        if not self._finished:
            console.say(f"Stopped at {self._decisions:,} decisions. Run it again to carry on.")

    def summary(self) -> dict[str, Any]:
        paths = self._folder.shards()
        return {
            "to": str(self._folder.path),
            "decisions": self._decisions,
            "games": len(self._kept),
            "win_rate": self._wins / max(len(self._kept), 1),
            **self._folder.count_wins(),
            "shards": len(paths),
            "bytes": sum(path.stat().st_size for path in paths),
            "seconds": self._saved_seconds,
            "finished": self._finished,
        }

    @property
    def _seconds(self) -> float:
        return self._saved_seconds + self._clock.seconds() - self._saved_at

    @property
    def _finished(self) -> bool:
        settings, games = self._settings, len(self._kept)
        return games >= max(self._min_games, 1) and (
            games >= (settings.games or math.inf)
            or self._decisions >= (settings.decisions or math.inf)
            or (not self._begun and self._seconds >= (settings.duration or math.inf))
        )

    def _missing_games(self) -> Iterator[Game]:
        seeds = draw_seeds(SeedRange.TRAINING, self._settings.seed, 0)
        for number in itertools.count():
            if number >= len(seeds):
                seeds = draw_seeds(SeedRange.TRAINING, self._settings.seed, 2 * number + 1)
            if number not in self._kept:
                yield Game(number, int(seeds[number]))

    def _wanted(self, longest: int = 0, workers: int = 1) -> int:
        """How many more games to begin now. `longest` is the longest game under way so far."""
        settings, ended = self._settings, len(self._kept) + len(self._ended)
        begun = len(self._kept) + len(self._begun)
        total = settings.games or begun + MAX_GAMES_IN_JOB * workers
        if settings.decisions:
            # The first games to end are the short ones, so their mean alone would begin too many.
            decisions = self._decisions + self._ended_decisions
            length = max(decisions / max(ended, 1), longest, 1)
            lacking = math.ceil((settings.decisions - decisions) / length)
            total = min(total, ended + min(lacking, GAMES_PER_ENDED * (ended + workers)))
        if settings.duration and self._seconds >= settings.duration:
            total = 1
        return max(max(total, self._min_games) - begun, 0)

    def _begin(self, wanted: int) -> list[Game]:
        games = list(itertools.islice(self._upcoming, wanted))
        self._begun.extend(game.number for game in games)
        return games

    def _receive(self, games: list[Game]) -> None:
        self._ended |= {game.number: game for game in games}
        self._ended_decisions += sum(game.decisions for game in games)
        while self._begun and self._begun[0] in self._ended and not self._finished:
            self._keep(self._begun.popleft())
            if self._unsaved_bytes >= SHARD_BYTES:
                self._save()
        now = self._clock.seconds()
        if now - self._saved_at >= SHARD_SECONDS:
            self._save()
        if games or now - self._shown_at >= SECONDS_BETWEEN_UPDATES:
            self._shown_at = now
            text = f"{self._decisions:,} decisions  {len(self._kept):,} games"
            self._console.show(self._percent(), self._seconds, text)

    def _keep(self, number: int) -> None:
        self._unsaved.append(game := self._ended.pop(number))
        self._unsaved_bytes += sum(map(len, game.pieces))
        self._kept.add(number)
        self._min_games = max(self._min_games, number + 1)
        self._decisions += game.decisions
        self._ended_decisions -= game.decisions
        self._wins += game.outcome > 0
        self._moves.update(decisions=game.decisions, moves=game.moves, raw=game.raw_moves)
        self._failure = self._failure or game.failure

    def _percent(self) -> float:
        spent = (self._decisions, len(self._kept), self._seconds)
        limits = (getattr(self._settings, name) for name in LENGTHS)
        shares = (amount / limit for amount, limit in zip(spent, limits, strict=True) if limit)
        return WHOLE_RUN * min(max(shares), 1)

    def _save(self) -> None:
        if self._unsaved:
            now = self._clock.seconds()
            self._folder.add_shard(self._unsaved, now - self._saved_at)
            self._saved_seconds += now - self._saved_at
            self._unsaved, self._unsaved_bytes, self._saved_at = [], 0, now


class Recorder(Observer):
    """Records the games of its `arena`. `batch` has one seat, and never waits."""

    def __init__(self, batch: Batch, teacher: Agent, explorer: Agent, explore: float) -> None:
        self.arena = Arena(batch, [teacher], [self])
        #: Games that have ended, for the caller to take.
        self.ended: list[Game] = []
        self._explorer, self._explore = explorer, explore
        self._explorer_streams = Streams(batch.slots, 1, Purpose.EXPLORER)
        stats = batch.spec.stats
        self._wins = {name: at for at, name in enumerate(stats) if name.endswith(WINS_SUFFIX)}
        row = shards.row_type(batch.spec)
        length = int(np.clip(MAX_PIECE_BYTES // row.itemsize, 1, MAX_PIECE_ROWS))
        #: [slot, row]: each slot's decisions that are not yet compressed into a piece.
        self._rows = np.zeros((batch.slots, length), row)
        self._step_outcomes = np.zeros((batch.slots, length), shards.STEP_OUTCOME)
        self._filled = np.zeros(batch.slots, np.int64)
        self._games: dict[int, Game] = {}

    def start(self, games: Sequence[Game]) -> Sequence[Game]:
        """Starts as many as there are free slots for, and returns the rest."""
        slots = self.arena.start(game.seed for game in games)
        self._games |= dict(zip(slots.tolist(), games, strict=False))
        return games[len(slots) :]

    def on_start(self, arena: Arena, fresh: np.ndarray) -> None:
        self._explorer_streams.seed(fresh, arena.seeds)

    def before_step(self, arena: Arena, actions: np.ndarray) -> None:
        out, slots = arena.batch.buffers, np.flatnonzero(arena.playing)
        at = slots, self._filled[slots]
        for name, array in out.observations.items():
            self._rows[OBSERVATIONS + name][at] = array[slots, 0]
        self._rows[MASKS][at], self._rows[ACTIONS][at] = out.masks[slots, 0], actions[slots, 0]
        if self._explore:
            streams, explores = self._explorer_streams, np.zeros((len(actions), 1), np.bool_)
            explores[slots] = streams.draw(slots, np.zeros_like(slots), 1) < self._explore
            explored = choose_actions(self._explorer, arena.batch, explores, streams)
            actions[explores] = explored[explores]

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        batch, out, slots = arena.batch, arena.batch.buffers, np.flatnonzero(arena.playing)
        at = slots, self._filled[slots]
        endings = np.select([out.terminated, out.truncated], [Ending.TERMINATED, Ending.TRUNCATED])
        self._step_outcomes["reward"][at] = out.rewards[slots, 0]
        self._step_outcomes["elapsed"][at] = out.elapsed[slots]
        self._step_outcomes["ending"][at] = endings[slots]
        self._filled[slots] += 1
        for slot in slots[out.failed[slots]].tolist():
            self._games[slot].failure = batch.failure(slot)
        for slot in np.flatnonzero(over | (self._filled == self._rows.shape[1])).tolist():
            game, rows = self._games[slot], self._rows[slot, : self._filled[slot]]
            game.pieces.append(shards.compress(rows))
            game.step_outcomes.append(self._step_outcomes[slot, : len(rows)].copy())
            game.moves += int(rows[ACTIONS].any(axis=1).sum())
            game.raw_moves += int(is_hand_over(batch.spec, rows[ACTIONS]).sum())
            self._filled[slot] = 0
            if over[slot]:
                game.outcome = int(out.outcomes[slot, 0])
                game.wins = {name: int(out.stats[slot, at] != 0) for name, at in self._wins.items()}
                self.ended.append(self._games.pop(slot))


@contextlib.contextmanager
def _open_recorder(settings: CollectSettings, max_slots: int) -> Iterator[Recorder]:
    env, slots = settings.env, min(settings.n_envs or max_slots, max_slots)
    with open_batch(
        env,
        slots,
        threads=settings.threads,
        workers=min(settings.workers, slots),
        skip_forced=True,
        opponent=settings.opponent,
        options=settings.env_args,
    ) as opened:
        batch = without_waits(opened)
        teacher = as_agent(settings.agent, batch, env, greedy=not settings.sample)
        explorer = as_agent(settings.explorer, batch, env, greedy=False)
        yield Recorder(batch, teacher, explorer, settings.explore)


def _record(settings: CollectSettings, games: Sequence[Game]) -> tuple[list[Game], float]:
    """A cluster's job: plays these games, and returns them with the seconds that they took."""
    start, waiting = time.perf_counter(), games
    with _open_recorder(settings, len(games)) as recorder:
        while len(recorder.ended) < len(games):
            waiting = recorder.start(waiting)
            recorder.arena.step()
    return recorder.ended, time.perf_counter() - start
