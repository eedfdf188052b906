"""A run: its folder, its settings and how far it has come. This module loads no torch."""

from __future__ import annotations

import contextlib
import dataclasses
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from envs.agents.loading import slots_for
from envs.agents.mix import SELF
from envs.errors import SparringError
from envs.fingerprints import digest
from envs.options import for_report
from envs.spec import Spec
from envs.stored import Damaged
from evaluation.runs import SEED
from training.console import Console
from training.identity import Identity, default_folders, differing, identify
from training.initial import Initial, check_same_spaces, find_initial
from training.machine import load_tuned
from training.opponents import eval_opponent, picks_by_rating
from training.ppo.interface import Acceleration
from training.progress import Progress, stages_of
from training.runs.checkpoints import FORMAT, ModelRecord
from training.runs.folder import Checkpoint, RunFolder
from training.settings.layers import resolve, save_dir_for, stage_options
from training.settings.released import as_released
from training.settings.schedules import Position
from training.settings.schema import Settings
from training.settings.self_play import sized_for_server
from training.settings.spaces import suited
from training.settings.stored import changes, comparable, store, to_json

#: The stored settings that mean something to a run which has no training left to do.
USED_WHEN_FINISHED = (
    *("timestep_limit", "duration", "target_win_rate", "on_graduation"),
    *("test_games", "eval_opponent", "checkpoint_every", "n_checkpoints_to_keep"),
    *("wandb_project_name", "wandb_group_name", "wandb_run_name"),
)
ONE_STAGE: dict[str, Any] = {"stages": [{"options": {}}]}


class Topology(msgspec.Struct):
    device: str
    threads: int = 0
    workers: int = 0
    actor_groups: int = 0


class RunRecord(ModelRecord, kw_only=True, omit_defaults=True):
    """The record of a checkpoint, of `best/` or of a graduate."""

    progress: Progress  # type: ignore[assignment]
    run_id: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9]+\Z")]
    #: As `Run.games` and `Run.task` give them.
    games: str
    task: str
    acceleration: Acceleration
    topology: Topology
    #: The checkpoint format's.
    version: int = FORMAT.version
    versions: dict[str, str] = msgspec.field(default_factory=dict)
    engine: dict[str, str] = msgspec.field(default_factory=dict)
    identity: Identity | None = None
    #: A checkpoint's: what goes with its tensors.
    model: dict[str, Any] = msgspec.field(default_factory=dict)
    #: In `best/` or a graduate: its validation score, and the games that it was taken on.
    score: float | None = None
    score_games: int | None = None
    score_opening: int = 0
    #: In `start/`: what the user called that policy.
    init_from: str | None = None


class Run(RunFolder):
    """`open` only reads. Everything that writes comes inside `writing`."""

    settings: Settings
    #: The settings as they are written.
    stored: dict[str, Any]
    identity: Identity
    progress = Progress()
    #: The checkpoint to carry on from and its record, or else a new run's first weights.
    resumed: Checkpoint | None = None
    record: RunRecord | None = None
    initial: Initial | None = None
    #: A line for each setting that differs from the resumed checkpoint's.
    changes: tuple[str, ...] = ()

    @classmethod
    def open(
        cls, given: Mapping[str, Any], console: Console, earlier: Identity | None = None
    ) -> Self:
        """`given` holds the settings that the user asked for, already checked one by one.

        The identity from an `earlier` opening saves playing the env again. With `seeds` and no
        `save_dir`, it is the first seed's run.
        """
        if given.get("save_dir"):
            identity_of = partial(identify, play=False, earlier=earlier)
            return cls(save_dir_for(given), given, console, identity_of)
        asked = resolve(given, None, load_tuned)
        identity, readings = identify(asked, True, earlier), [asked, as_released(asked, given)]
        inside = f"{SEED}{asked.seed}" if asked.seeds else ""
        for path in default_folders(save_dir_for(given), readings, identity, inside):
            run = cls(path, {**given, "save_dir": str(path)}, console, lambda _: identity)
            if not run.ignored_changes():
                break
        return run

    def __init__(
        self,
        path: Path,
        given: Mapping[str, Any],
        console: Console,
        identity_of: Callable[[Settings], Identity],
    ) -> None:
        super().__init__(path)
        self.id, self.console = uuid.uuid4().hex, console
        self.check_usable()
        if self.holds_run() and not given.get("resume", Settings.resume):
            raise SparringError(
                f"{self.path} already holds a run, and resume is false. Use a new save_dir, or let "
                "it resume."
            )
        self._found_steps = self.kept_steps()
        if checkpoint := self.find_checkpoint(console.warn, given.get("rollback")):
            self._resume(checkpoint, given)
        else:
            if given.get("init_from"):
                self.initial = find_initial(given, console.warn)
                given = self.initial.with_its_network(given)
            settings = resolve(given, None, load_tuned)
            self.settings = settings = sized_for_server(settings, stage_options(settings, 0), given)
            if "n_envs" not in given:  # An agent file takes a process for each game.
                slots = slots_for([settings.opponent], settings.n_envs)
                self.settings = dataclasses.replace(settings, n_envs=slots)
        self.identity, self.stored = identity_of(self.settings), store(self.settings)
        # A win rate stands whether or not a rating picked the best model.
        if (record := self.record) and not any(self.has_task_of(record, r) for r in (True, False)):
            self.advance(win_rate=None)

    def suit(self, spec: Spec, given: Mapping[str, Any]) -> None:
        """Gives a new run the defaults for its env's kind of actions."""
        if (
            not self.resumed
            and (settings := suited(self.settings, spec, given)) is not self.settings
        ):
            self.settings, self.stored = settings, store(settings)

    @property
    def finished(self) -> bool:
        return self.progress.is_finished(self.settings)

    @property
    def will_train(self) -> bool:
        return not self.finished or bool(self.settings.rollback)

    @property
    def position(self) -> Position:
        return self.progress.position(self.settings)

    def has_changed(self, *names: str) -> bool:
        return any(line.partition(":")[0] in names for line in self.changes)

    def training_changes(self) -> list[str]:
        return [line for line in self.changes if line.partition(":")[0] not in USED_WHEN_FINISHED]

    def changed_code(self) -> list[str]:
        """The names of what has other code or contents than at the resumed checkpoint."""
        before = self.record and self.record.identity
        return before.changed(self.identity) if before else []

    def has_new_start(self) -> bool:
        """Whether `init_from` is known not to be what the run started from."""
        before = self.settings.init_from and self.record and self.record.identity
        return bool(before and differing(before.start, self.identity.start))

    def ignored_changes(self) -> list[str]:
        """The changes that would have no effect, since the run is finished."""
        if self.will_train:
            return []
        # An opponent's model that has trained on is no change that this call asked for.
        asked = self.identity.code.keys() - set(USED_WHEN_FINISHED)
        names = [name for name in self.changed_code() if name in asked]
        names += ["init_from"] if self.has_new_start() else []
        return self.training_changes() + [f"{name} is not the same" for name in names]

    def advance(self, **changed: Any) -> None:
        self.progress = replace(self.progress, **changed)

    def games(self, version: int = FORMAT.version) -> str:
        """A digest of what decides the games, as a checkpoint of that `version` has it."""
        options = stage_options(self.settings, self.progress.stage)
        if version == 1:
            return digest(to_json([self.settings.env, options], 1))
        shown = {name: _outline(value, name) for name, value in options.items()}
        return digest([_outline(self.settings.env), shown])

    def task(self, version: int = FORMAT.version, rated: bool = True) -> str:
        """A digest of all that a validation score depends on, apart from the policy.

        Unless `rated`, that score is against the evaluation opponent, in self-play too.
        """
        is_rating = rated and picks_by_rating(self.settings)
        opponent = SELF if is_rating else eval_opponent(self.settings)
        return digest([self.games(version), self.progress.graduate or to_json(opponent, 1)])

    def has_task_of(self, record: RunRecord, rated: bool = True) -> bool:
        changed = record.identity.changed(self.identity) if record.identity else []
        return record.task == self.task(record.version, rated) and not changed

    def check_spaces(self, spec: Spec) -> None:
        if self.record:
            check_same_spaces(self.record.spaces, spec, f"{self.path} was trained with")
        elif self.initial:
            self.initial.check_spaces(spec)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Takes the folder, and sets aside whatever it holds beyond the resumed checkpoint."""
        with self.locked():
            if self.kept_steps() != self._found_steps:
                raise SparringError(f"Another trainer has just written to {self.path}. Run again.")
            if aside := self.rewind(self.progress.steps if self.resumed else None):
                self.console.warn(f"What the run held beyond this point is now in {aside}.")
            self.write_settings(self.stored)
            # A kill may have come between the last checkpoint and its thinning.
            self.thin(self.settings.n_checkpoints_to_keep)
            yield

    def _resume(self, checkpoint: Checkpoint, given: Mapping[str, Any]) -> None:
        record = checkpoint.as_record(RunRecord)
        before, self.progress = record.settings, record.progress
        try:
            stages = msgspec.convert(before.get("curriculum") or ONE_STAGE, _Curriculum).stages
        except msgspec.ValidationError as error:
            raise checkpoint.refusal(f"its curriculum: {error}") from None
        counted = record.model.get("num_timesteps")
        if self.progress.stage >= len(stages) or counted != self.progress.steps:
            raise checkpoint.refusal("its stage or its steps do not add up")
        try:
            stored = self.read_settings()
        except Damaged as fault:
            self.console.warn(f"{fault}. Using the settings in {checkpoint.path}.")
            stored = before
        self.settings = settings = resolve(given, stored, load_tuned)
        self.resumed, self.record, self.id = checkpoint, record, record.run_id
        now = store(settings, record.version)
        self.changes = tuple(changes(before, now, self.path, digests=not record.identity))

        reached = slice(self.progress.stage + 1)
        options = [to_json(stage.options, record.version) for stage in stages_of(settings)]
        if comparable([stage.options for stage in stages[reached]]) != comparable(options[reached]):
            self.advance(
                stage=0, stage_steps=self.progress.steps, stage_seconds=self.progress.seconds
            )
        if self.has_changed("opponent", "eval_opponent"):
            self.advance(graduate=None)


def _outline(value: Any, name: str = "") -> Any:
    """Of a function only its own code counts, since the values that it reads may change."""
    return to_json(value, 1) if callable(value) else for_report(value, name)


class _Stage(msgspec.Struct):
    options: Any


class _Curriculum(msgspec.Struct):
    stages: list[_Stage]
