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

from envs.agents.bots import RANDOM
from envs.agents.exported import describe_spaces
from envs.agents.loading import as_agent, is_name, options_for, slots_for
from envs.agents.mix import SELF
from envs.agents.names import has_program, program_env
from envs.agents.protocol import name_of, sees_forced_moves
from envs.checks import MAX_THREADS
from envs.episodes import episodes_env
from envs.errors import SparringError
from envs.options import for_report
from envs.registry import affordable_slots, is_native
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_all_seats, open_batch
from envs.wrappers import without_waits
from evaluation.arena import PYTHON_SLOTS
from evaluation.display import Shown
from evaluation.parallel import Pool, open_pool
from evaluation.values import find_env
from harnesses import kinds
from harnesses.command import flag, read_keywords
from harnesses.kinds import count, optional
from training.clock import Clock
from training.console import Console
from training.experiments import Experiment, allowing_drift, input_digests
from training.export.shipping import env_of, find_export
from training.imitate import shards
from training.imitate.episodes import EpisodeFiles
from training.imitate.recorder import Recorder
from training.imitate.shards import FIXED, FORCED, Collection, Game, Manifest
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
LENGTHS = ("decisions", "games", "duration")
#: The settings that mean nothing for games that have been played already.
NOT_FOR_EPISODES = ("opponent", "explore", "sample", "cluster", "workers")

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
        "heuristic",
        kinds.text_or_code("AGENT"),
        "The teacher, whose choices are stored, or Kaggle's episodes: a file or a folder.",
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
    forced: bool = flag(
        False,
        kinds.SWITCH,
        "Store the moves that have no choice too, as a clone with memory needs.",
    )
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
    fixed |= {FORCED: True} if settings.forced else {}
    episodes = EpisodeFiles.named(settings.agent)
    manifest = Manifest(to_json(fixed), {}, input_digests(fixed, play=not settings.to))
    if before and folder.shards():
        before.experiment().check_same(
            Experiment(to_json(fixed, before.version), manifest.inputs),
            f"{folder.path} was collected",
            "Collect into a new folder with --to: clone takes several.",
        )
        manifest = before
    manifest.settings |= {name: getattr(settings, name) for name in LENGTHS}
    if episodes:
        return _collect_episodes(episodes, folder, manifest, settings)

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


def _collect_episodes(
    episodes: EpisodeFiles, folder: Collection, manifest: Manifest, settings: CollectSettings
) -> dict[str, Any]:
    for name in (name for name in NOT_FOR_EPISODES if getattr(settings, name)):
        raise SparringError(f"The games in {settings.agent} are played already. Leave out {name}.")
    with open_all_seats(settings.env, 1, settings.env_args) as batch:
        if manifest.spaces:
            folder.check_spaces(batch.spec)
        manifest.spaces = describe_spaces(batch.spec)
    with locked(folder.path, "collect", "--to"), Stop() as stop, Clock() as clock:
        work = _Collecting(folder, settings, clock)
        work.import_all(episodes, manifest, stop)
    return Shown(env=settings.env, agent=name_of(settings.agent), opponent=None, **work.summary())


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
        names: tuple[str, ...] = (*FIXED, FORCED) if given.get("to") else ()
        names += () if any(name in given for name in LENGTHS) else LENGTHS
        kept = {name: value for name, value in before.settings.items() if name in names}
        given = merge(inherit(kept, given, folder.path), given)
    (given,) = read_keywords([CollectSettings], _with_env(given))
    asked = CollectSettings(**given)
    given["env_args"] = options_for(asked.agent, asked.env, asked.env_args)
    if not (any(given.get(name) for name in LENGTHS) or EpisodeFiles.named(asked.agent)):
        given["decisions"] = DEFAULT_DECISIONS
    return folder, before, CollectSettings(**given)


def _with_env(given: Mapping[str, Any]) -> dict[str, Any]:
    """A model teaches in the env that it was trained on, unless another is given."""
    agent: Any = given.get("agent")
    if "env" in given:
        return dict(given)
    if EpisodeFiles.named(agent):
        return {**given, "env": episodes_env()}
    is_path = isinstance(agent, str | os.PathLike) and not (has_program(agent) or is_name(agent))
    if not is_path or Path(agent).suffix.lower() == ".zip":
        own = program_env([agent, given.get("opponent")])
        return {**given, "env": own} if own else dict(given)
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
        self._has_all = False
        #: This launch's counts of `decisions` and `raw` moves, and its env's first fault.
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
                self._min_games = max(self._min_games, number + 1)
            self._save()
        if self._failure:
            console.warn(f"A fault in the env cut an episode short: {self._failure}")
        if raw := self._moves["raw"]:
            console.warn(
                f"{raw / self._moves['decisions']:.1%} of the teacher's moves were raw ones, "
                "with no action near them. They teach only the value."
            )
        if not self._finished:
            console.say(f"Stopped at {self._decisions:,} decisions. Run it again to carry on.")

    def import_all(self, episodes: EpisodeFiles, manifest: Manifest, stop: Stop) -> None:
        """Keeps the games of these files, in their order, until they or the total run out."""
        settings, console, self._min_games = self._settings, self._console, 0
        games = episodes.games(settings.env, settings.env_args, self._kept, console.warn)
        try:
            while not (stop.requested or self._finished):
                if (game := next(games, None)) is None:
                    self._has_all = True
                    break
                if not self._unsaved:  # Not before, so that a bad file leaves nothing behind.
                    self._folder.write(manifest)
                self._ended[game.number] = game
                self._keep(game.number)
                if (
                    self._unsaved_bytes >= SHARD_BYTES
                    or self._seconds - self._saved_seconds >= SHARD_SECONDS
                ):
                    self._save()
        finally:
            self._save()

    def summary(self) -> dict[str, Any]:
        paths = self._folder.shards()
        return {
            "to": str(self._folder.path),
            "decisions": self._decisions,
            "games": len(self._kept),
            "win_rate": self._wins / max(len(self._kept), 1),
            **self._folder.count_wins(),
            **self._folder.shares_of_moves(),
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
            self._has_all
            or games >= (settings.games or math.inf)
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
        self._decisions += game.decisions
        self._ended_decisions -= game.decisions
        self._wins += game.outcome > 0
        self._moves.update(decisions=game.decisions, raw=game.raw_moves)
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


@contextlib.contextmanager
def _open_recorder(settings: CollectSettings, max_slots: int) -> Iterator[Recorder]:
    env, slots = settings.env, min(settings.n_envs or max_slots, max_slots)
    with open_batch(
        env,
        slots,
        threads=settings.threads,
        workers=min(settings.workers, slots),
        skip_forced=not settings.forced,
        opponent=settings.opponent,
        options=settings.env_args,
    ) as opened:
        batch = without_waits(opened)
        teacher = as_agent(settings.agent, batch, env, greedy=not settings.sample)
        explorer = as_agent(settings.explorer, batch, env, greedy=False)
        forced = settings.forced or any(map(sees_forced_moves, (teacher, explorer)))
        if forced == bool(settings.forced) and opened.resets_each:
            recorder = Recorder(env, batch, teacher, explorer, settings.explore)
            with contextlib.closing(recorder):
                yield recorder
            return
    # Games start at any time and each from its seed, so some vector envs play one at a time.
    max_slots = max_slots if opened.resets_each else 1
    with _open_recorder(replace(settings, forced=forced), max_slots) as recorder:
        yield recorder


def _record(settings: CollectSettings, games: Sequence[Game]) -> tuple[list[Game], float]:
    """A cluster's job: plays these games, and returns them with the seconds that they took."""
    start, waiting = time.perf_counter(), games
    with _open_recorder(settings, len(games)) as recorder:
        while len(recorder.ended) < len(games):
            waiting = recorder.start(waiting)
            recorder.arena.step()
    return recorder.ended, time.perf_counter() - start
