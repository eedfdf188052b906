"""Stores an agent's demonstrations. This module loads no torch."""

from __future__ import annotations

import itertools
import math
import os
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from envs.agents.bots import RANDOM
from envs.agents.exported import describe_spaces
from envs.agents.loading import is_name, options_for, slots_for
from envs.agents.mix import SELF
from envs.agents.names import agent_file, match_env
from envs.agents.protocol import name_of
from envs.errors import SparringError
from envs.options import for_report
from envs.registry import affordable_slots, is_native
from envs.seeds import SeedRange, draw_seeds
from evaluation.arena import PYTHON_SLOTS
from evaluation.display import Shown
from evaluation.parallel import Pool, open_pool
from evaluation.values import find_env
from harnesses.command import read_keywords
from training.clock import Clock
from training.console import Console
from training.experiments import (
    allowing_drift,
    check_same_inputs,
    check_same_settings,
    input_digests,
)
from training.export.shipping import env_of, find_export
from training.imitate.recording import Recorder, Teaching, record
from training.imitate.settings import CollectSettings, CollectShares
from training.imitate.shards import (
    FIXED,
    MANIFEST,
    Collection,
    Game,
    Manifest,
    read_index,
    read_wins,
    write_shard,
)
from training.opponents import has_opponent
from training.runs.locking import check_free, locked
from training.settings.layers import merge, save_dir_for
from training.settings.schedules import WHOLE_RUN
from training.settings.stored import inherit, to_json
from training.stopping import Abandoned, Stop

DEMONSTRATIONS = Path("demonstrations")
DEFAULT_DECISIONS = 100_000
NATIVE_SLOTS = 256
#: For a count of decisions, while little is known of how long games are: how many may be under way
#: for each one that has ended.
GAMES_PER_ENDED = 8
#: A shard is written once its games take this much room, or have waited this long.
SHARD_BYTES, SHARD_SECONDS = 32 << 20, 60
#: A cluster's jobs grow until each takes about this long, so that starting one costs little.
JOB_SECONDS, MAX_GAMES_IN_JOB = 5, 1024
SECONDS_BETWEEN_UPDATES = 1
NEARLY_ALL = 0.9
LENGTHS = ("decisions", "games", "duration")


def collect(**keywords: Any) -> dict[str, Any]:
    """Plays whole games until the folder holds enough, carrying on from what it has.

    The keywords are the flags of `python -m training.imitate collect`, and the result is its JSON.
    After one Ctrl+C or SIGTERM it saves the games that have ended, and returns.
    """
    folder, before, common, settings = _read_settings(keywords)
    fixed = {name: (vars(common) | vars(settings))[name] for name in FIXED}
    lengths = {name: getattr(settings, name) for name in LENGTHS}
    manifest = Manifest(to_json(fixed), {}, input_digests(fixed, play=not settings.to))
    opponent = settings.agent if common.opponent == SELF else common.opponent
    usual = affordable_slots(common.env, NATIVE_SLOTS if is_native(common.env) else PYTHON_SLOTS)
    slots = settings.n_envs or slots_for([settings.agent, settings.explorer, opponent], usual)
    slots = min(slots, settings.games or slots)
    teaching = Teaching(common.env, common.env_args, opponent, common.workers, slots, settings)
    if before and folder.shards():
        made = f"{folder.path} was collected"
        advice = "Collect into a new folder with --to: clone takes several."
        check_same_settings(before.fixed, to_json(fixed, before.version), made, advice)
        check_same_inputs(before.inputs, manifest.inputs, made, advice)
        manifest = before

    with (
        allowing_drift(manifest.fixed, fixed),
        teaching.open(1 if common.cluster else teaching.slots) as recorder,
    ):
        spec = recorder.arena.batch.spec
        if manifest is before and before.spaces != describe_spaces(spec):
            raise SparringError(
                f"{folder.path} holds demonstrations of other spaces than this env's "
                f"{spec.describe()}. Use a new folder."
            )
        manifest.spaces, manifest.settings = describe_spaces(spec), manifest.settings | lengths
        with open_pool(cluster=common.cluster) as pool:
            pool.check_env(common.env, common.env_args, opponent)
            with locked(folder.path, "collect", "--to"), Stop() as stop, Clock() as clock:
                folder.write(manifest)
                work = _Collecting(folder, settings, Console(common.verbose), clock)
                work.run(work.here(recorder) if pool.is_local else work.on(pool, teaching), stop)
    return Shown(
        env=for_report(common.env),
        agent=name_of(settings.agent),
        opponent=name_of(opponent or RANDOM) if has_opponent(recorder.arena.batch) else None,
        **work.summary(),
    )


def _read_settings(
    keywords: Mapping[str, Any],
) -> tuple[Collection, Manifest | None, Any, CollectSettings]:
    """The folder, what it was collected with, and the settings of this launch."""
    shared, own = read_keywords([CollectShares, CollectSettings], keywords)
    given = shared | own | ({"env": find_env(shared["env"])} if "env" in shared else {})
    folder = Collection(given.get("to") or DEMONSTRATIONS / save_dir_for(_with_env(given)).name)
    check_free(folder.path, MANIFEST, "--to")
    before = folder.read() if folder.manifest.exists() else None
    if before:
        # A folder that the user has not named may be another experiment's, so it lends no players.
        names: tuple[str, ...] = FIXED if given.get("to") else ()
        names += () if any(name in given for name in LENGTHS) else LENGTHS
        kept = {name: value for name, value in before.settings.items() if name in names}
        given = merge(inherit(kept, given, folder.path), given)
    shared, own = read_keywords([CollectShares, CollectSettings], _with_env(given))
    common, settings = CollectShares(**shared), CollectSettings(**own)
    common = replace(common, env_args=options_for(settings.agent, common.env, common.env_args))
    if not any(getattr(settings, name) for name in LENGTHS):
        settings = replace(settings, decisions=DEFAULT_DECISIONS)
    return folder, before, common, settings


def _with_env(given: Mapping[str, Any]) -> dict[str, Any]:
    """A model teaches in the env that it was trained on, unless another is given."""
    agent = given.get("agent")
    if "env" in given or not isinstance(agent, str | os.PathLike):
        return dict(given)
    if agent_file(agent):
        return {**given, "env": match_env()}
    if is_name(agent) or Path(agent).suffix.lower() == ".zip":
        return dict(given)
    env, options = env_of(find_export(agent), None, given.get("env_args"))
    return {**given, "env": env, "env_args": options}


class _Collecting:
    """The folder holds the first games of one list of seeds: as few as reach its total.

    So they depend on neither the slots nor the cluster, a resume fills in what is missing, and
    short games are not favoured. Games are kept in that order, however they end.
    """

    def __init__(
        self, folder: Collection, settings: CollectSettings, console: Console, clock: Clock
    ) -> None:
        self._folder, self._settings, self._console, self._clock = folder, settings, console, clock
        #: The numbers of the games that are kept, and their totals.
        self._kept: set[int] = set()
        self._decisions = self._wins = 0
        self._saved_seconds, self._saved_at, self._shown_at = 0.0, clock.seconds(), -math.inf
        for index in map(read_index, folder.shards()):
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
        #: Of this launch: its `decisions`, `moves` and `raw` ones, and the first fault in the env.
        self._moves: Counter[str] = Counter()
        self._failure: str | None = None

    def here(self, recorder: Recorder) -> Iterator[list[Game]]:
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

    def on(self, pool: Pool, teaching: Teaching) -> Iterator[list[Game]]:
        """Plays on a cluster, and yields each job's games."""
        cpus = max(teaching.settings.threads, teaching.workers)
        width = pool.width(cpus)
        size = math.ceil(teaching.slots / width)

        def next_job() -> list[Game]:
            return self._begin(min(size, math.ceil(self._wanted(workers=width) / width)))

        while first := next_job():
            jobs = itertools.chain([first], iter(next_job, []))
            for games, seconds in pool.map(partial(_record_timed, teaching), jobs, cpus):
                size = min(math.ceil(len(games) * JOB_SECONDS / seconds), MAX_GAMES_IN_JOB)
                yield games

    def run(self, playing: Iterator[list[Game]], stop: Stop) -> None:
        console = self._console
        held = f", which holds {self._decisions:,} decisions" if self._kept else ""
        console.say(f"Collecting into {self._folder.path}{held}.")
        try:
            with console.showing_progress(self._percent()), suppress(Abandoned):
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
        shards = self._folder.shards()
        counts = [read_wins(path) for path in shards] or [{}]
        known = [name for name in counts[0] if all(name in each for each in counts)]
        return {
            "to": str(self._folder.path),
            "decisions": self._decisions,
            "games": len(self._kept),
            "win_rate": self._wins / max(len(self._kept), 1),
            **{name: sum(each[name] for each in counts) for name in known},
            "shards": len(shards),
            "bytes": sum(path.stat().st_size for path in shards),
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
        """How many more games to begin now. `longest` is the most decisions of one under way."""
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

    def _begin(self, count: int) -> list[Game]:
        games = list(itertools.islice(self._upcoming, count))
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
            write_shard(self._folder.next_shard(), self._unsaved, now - self._saved_at)
            self._saved_seconds += now - self._saved_at
            self._unsaved, self._unsaved_bytes, self._saved_at = [], 0, now


def _record_timed(teaching: Teaching, games: list[Game]) -> tuple[list[Game], float]:
    start = time.perf_counter()
    return record(teaching, games), time.perf_counter() - start
