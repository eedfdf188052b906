"""Stores an agent's demonstrations. This module loads no torch."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic as clock
from typing import TYPE_CHECKING, Any

from envs.agents.exported import describe_spaces
from envs.agents.loading import as_agent, is_name, options_for
from envs.agents.mix import SELF
from envs.errors import SparringError
from envs.registry import affordable_slots, is_native
from envs.seeds import SeedRange, draw_seeds
from envs.sources import Source, open_batch
from envs.wrappers import without_waits
from evaluation.arena import PYTHON_SLOTS
from evaluation.cluster import open_cluster
from evaluation.display import Shown
from training.console import Console
from training.export.copying import find_export
from training.export.states import env_of
from training.imitate.recording import Recorder
from training.imitate.settings import CollectSettings, CollectShares
from training.imitate.shards import MANIFEST, Collection, Game, read_index, write_shard
from training.runs.locking import check_free, locked
from training.settings.commands import read_keywords
from training.settings.layers import merge, save_dir_for
from training.settings.schedules import WHOLE_RUN
from training.settings.stored import inherit, show, to_json
from training.stopping import Abandoned, Stop

if TYPE_CHECKING:
    from training.imitate.spreading import ClusterRecorder

DEMONSTRATIONS = Path("demonstrations")
DEFAULT_DECISIONS = 100_000
NATIVE_SLOTS = 256
#: While few games have shown how long games are, only so many are begun for a count of decisions.
GAMES_PER_ENDED = 8
#: A shard is written once its games take this much room, or have waited this long.
SHARD_BYTES, SHARD_SECONDS = 32 << 20, 60
#: The settings that decide what a game holds, which a folder cannot mix.
FIXED = ("env", "env_args", "opponent", "agent", "explore", "explorer", "sample", "seed")
LENGTHS = ("decisions", "games", "duration")


def collect(**keywords: Any) -> dict[str, Any]:
    """Plays whole games until the folder holds enough, carrying on from what it has.

    The keywords are the flags of `python -m training.imitate collect`, and the result is its JSON.
    After one Ctrl+C or SIGTERM it saves the games that have ended, and returns.
    """
    shared, own = read_keywords([CollectShares, CollectSettings], keywords)
    given = shared | own
    default = DEMONSTRATIONS / save_dir_for(_teachers_env(given) | given).name
    folder = Collection(given.get("to") or default)
    check_free(folder.path, MANIFEST, "--to")
    before = folder.read() if folder.manifest.exists() else None
    values = _carry_on(before["settings"], given, folder.path) if before else given
    shared, own = read_keywords(
        [CollectShares, CollectSettings], merge(_teachers_env(values), values)
    )
    common, settings = CollectShares(**shared), CollectSettings(**own)
    common = replace(common, env_args=options_for(settings.agent, common.env, common.env_args))
    if not any(getattr(settings, name) for name in LENGTHS):
        settings = replace(settings, decisions=DEFAULT_DECISIONS)
    everything = vars(common) | vars(settings)
    stored = {name: to_json(everything[name]) for name in (*FIXED, *LENGTHS)}
    has_games = bool(before and folder.shards())
    if before and has_games:
        _check_unchanged(before["settings"], stored, folder.path)

    usual = NATIVE_SLOTS if is_native(common.env) else PYTHON_SLOTS
    slots = settings.n_envs or affordable_slots(common.env, usual)
    slots = min(slots, settings.games or slots)
    opponent = settings.agent if common.opponent == SELF else common.opponent
    open_recorder = partial(
        _open_recorder, common.env, common.env_args, opponent, common.workers, settings
    )
    with open_recorder(1 if common.cluster else slots) as recorder:
        spaces = describe_spaces(recorder.spec)
        if before and has_games and before["spaces"] != spaces:
            raise SparringError(
                f"{folder.path} holds demonstrations of other spaces than this env's "
                f"{recorder.spec.describe()}. Use a new folder."
            )
        with open_cluster(common.cluster) as cluster:
            if cluster:
                cluster.check_env(common.env, common.env_args, opponent)
            with locked(folder.path, "collect", "--to"), Stop() as stop:
                folder.write(stored, spaces)
                work = _Collecting(folder, settings, Console(common.verbose))
                if cluster:
                    from training.imitate.spreading import ClusterRecorder

                    cpus = max(settings.threads, common.workers)
                    remote = ClusterRecorder(cluster, open_recorder, slots, cpus, *work.lacking())
                work.run(remote if cluster else recorder, stop)
    return Shown(env=stored["env"], agent=stored["agent"], **work.summary())


@contextmanager
def _open_recorder(
    env: Source,
    options: Mapping[str, Any],
    opponent: Any,
    workers: int,
    settings: CollectSettings,
    slots: int,
) -> Iterator[Recorder]:
    with open_batch(
        env,
        slots,
        threads=settings.threads,
        workers=min(workers, slots),
        skip_forced=True,
        opponent=opponent,
        options=options,
    ) as opened:
        batch = without_waits(opened)
        teacher = as_agent(settings.agent, batch, env, greedy=not settings.sample)
        explorer = as_agent(settings.explorer, batch, env, greedy=False)
        yield Recorder(batch, teacher, explorer, settings.explore)


def _teachers_env(given: Mapping[str, Any]) -> dict[str, Any]:
    """A model teaches in the env that it was trained on, unless another is given."""
    agent = given.get("agent")
    is_path = isinstance(agent, str | os.PathLike) and not is_name(agent)
    if "env" in given or not is_path or Path(given["agent"]).suffix.lower() == ".zip":
        return {}
    env, options = env_of(find_export(given["agent"]), None, given.get("env_args"))
    return {"env": env, "env_args": options}


def _carry_on(stored: Mapping[str, Any], given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    kept = {name: stored[name] for name in FIXED if name in stored}
    if not any(name in given for name in LENGTHS):
        kept |= {name: stored.get(name) for name in LENGTHS}
    return merge(inherit(kept, given, folder), given)


def _check_unchanged(before: Mapping[str, Any], now: Mapping[str, Any], folder: Path) -> None:
    for name in FIXED:
        if before.get(name) != now[name]:
            raise SparringError(
                f"{folder} was collected with {name}={show(before.get(name))}, but this asks for "
                f"{show(now[name])}. Collect into a new folder: clone takes several."
            )


class _Collecting:
    """The folder's games are the first of one list of seeds, so a resume fills in what is missing.

    Every game that is begun is played to its end, or the short ones would be too many.
    """

    def __init__(self, folder: Collection, settings: CollectSettings, console: Console) -> None:
        self._folder, self._settings, self._console = folder, settings, console
        self._done: set[int] = set()
        self._decisions = self._wins = 0
        self._saved_seconds = 0.0
        for index in map(read_index, folder.shards()):
            self._done.update(index.numbers.tolist())
            self._decisions += len(index.rewards)
            self._wins += int((index.outcomes > 0).sum())
            self._saved_seconds += float(index.seconds[0])
        self._gaps = max(self._done, default=-1) + 1 - len(self._done)
        self._upcoming = self._missing_games()
        self._waiting: list[Game] = []
        self._waiting_bytes, self._saved_at = 0, clock()
        self._finished = False

    @property
    def _seconds(self) -> float:
        return self._saved_seconds + clock() - self._saved_at

    def lacking(self) -> tuple[Iterator[Game], float, float]:
        """The games to come, and how many of them and how many decisions are still wanted."""
        games, decisions = (
            (self._settings.games or math.inf),
            (self._settings.decisions or math.inf),
        )
        return self._missing_games(), games - len(self._done), decisions - self._decisions

    def run(self, recorder: Recorder | ClusterRecorder, stop: Stop) -> None:
        self._recorder, console = recorder, self._console
        held = f", which holds {self._decisions:,} decisions" if self._done else ""
        console.say(f"Collecting into {self._folder.path}{held}.")
        try:
            with console.showing_progress(self._percent()):
                while not stop.requested:
                    with stop.abandonable():
                        if count := self._games_to_begin():
                            recorder.start(list(itertools.islice(self._upcoming, count)))
                            self._gaps = max(self._gaps - count, 0)
                        if not recorder.playing.any():
                            self._finished = True
                            break
                        ended = recorder.step()
                    self._keep(ended)
        except Abandoned:
            pass
        finally:
            self._keep(recorder.take_finished())
            self._save()
        if recorder.failures:
            console.warn(f"A fault in the env cut an episode short: {recorder.failures[0]}")
        if recorder.raw_moves:
            console.warn(
                f"{recorder.raw_moves / recorder.decisions:.1%} of the teacher's moves were raw "
                "ones, outside the action space. They teach only the value."
            )
        if not self._finished:
            console.say(f"Stopped at {self._decisions:,} decisions. Run it again to carry on.")

    def summary(self) -> dict[str, Any]:
        shards = self._folder.shards()
        return {
            "to": str(self._folder.path),
            "decisions": self._decisions,
            "games": len(self._done),
            "win_rate": self._wins / max(len(self._done), 1),
            "shards": len(shards),
            "bytes": sum(path.stat().st_size for path in shards),
            "seconds": self._saved_seconds,
            "finished": self._finished,
        }

    def _missing_games(self) -> Iterator[Game]:
        seeds = draw_seeds(SeedRange.TRAINING, self._settings.seed, 0)
        for number in itertools.count():
            if number >= len(seeds):
                seeds = draw_seeds(SeedRange.TRAINING, self._settings.seed, 2 * number + 1)
            if number not in self._done:
                yield Game(number, int(seeds[number]))

    def _games_to_begin(self) -> int:
        settings, ended = self._settings, len(self._done)
        playing = int(self._recorder.playing.sum())
        wanted = free = len(self._recorder.playing) - playing
        if settings.games:
            wanted = min(wanted, settings.games - ended - playing)
        if settings.decisions:
            # The first games to end are the short ones, so their mean alone would begin too many.
            length = max(self._decisions / max(ended, 1), self._recorder.longest, 1)
            lacking = math.ceil((settings.decisions - self._decisions) / length)
            wanted = min(wanted, min(lacking, GAMES_PER_ENDED * (ended + 1)) - playing)
        if settings.duration and ended + playing and self._seconds >= settings.duration:
            wanted = 0
        return max(wanted, min(self._gaps, free))

    def _keep(self, games: list[Game]) -> None:
        for game in games:
            self._waiting.append(game)
            self._waiting_bytes += sum(map(len, game.pieces))
            self._done.add(game.number)
            self._decisions += game.decisions
            self._wins += game.outcome > 0
        if self._waiting_bytes >= SHARD_BYTES or clock() - self._saved_at >= SHARD_SECONDS:
            self._save()
        if games:
            text = f"{self._decisions:,} decisions  {len(self._done):,} games"
            self._console.show(self._percent(), self._seconds, text)

    def _percent(self) -> float:
        spent = (self._decisions, len(self._done), self._seconds)
        limits = (getattr(self._settings, name) for name in LENGTHS)
        shares = (amount / limit for amount, limit in zip(spent, limits, strict=True) if limit)
        return WHOLE_RUN * min(max(shares), 1)

    def _save(self) -> None:
        if self._waiting:
            now = clock()
            write_shard(self._folder.next_shard(), self._waiting, now - self._saved_at)
            self._saved_seconds += now - self._saved_at
            self._waiting, self._waiting_bytes, self._saved_at = [], 0, now
