"""What a launch will do, worked out and checked before anything is written. Loads no torch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from envs.errors import SparringError
from envs.spec import Spec
from envs.stored import Damaged
from training.console import Console
from training.initial import Initial, check_same_spaces, find_initial
from training.machine import load_tuned
from training.opponents import eval_opponent
from training.progress import Progress, is_progress, stages_of
from training.runs.checkpoints import MODEL_RECORD
from training.runs.folder import Checkpoint, RunFolder
from training.settings.layers import resolve, save_dir_for, stage_options
from training.settings.schema import Settings
from training.settings.stored import changes, digest, store, to_json

RESUMED_RECORD = {
    "progress": is_progress,
    "run_id": lambda name: isinstance(name, str) and name.isascii() and name.isalnum(),
    "games": str,
    "task": str,
    "acceleration": {"bf16": bool, "compile": bool},
    "topology": {"device": str},
    "model": dict,
}


@dataclass(frozen=True)
class Plan:
    settings: Settings
    folder: RunFolder
    #: The folder's checkpoints when the plan was made.
    kept_steps: list[int]
    #: Where the launch starts.
    progress: Progress
    #: The checkpoint to carry on from, or else the one that gives a new run its first weights.
    resumed: Checkpoint | None = None
    initial: Initial | None = None
    #: A line for each setting that differs from the resumed checkpoint's.
    changes: tuple[str, ...] = ()

    def check_spaces(self, spec: Spec) -> None:
        if self.resumed:
            whose = f"{self.folder.path} was trained with"
            check_same_spaces(self.resumed.record["spaces"], spec, whose)
        elif self.initial:
            self.initial.check_spaces(spec)


def make_plan(given: Mapping[str, Any], console: Console) -> Plan:
    """`given` holds the settings that the user asked for, already checked one by one."""
    folder = RunFolder(save_dir_for(given))
    folder.check_usable()
    if folder.holds_run() and not given.get("resume", Settings.resume):
        raise SparringError(
            f"{folder.path} already holds a run, and resume is false. Use a new save_dir, or let "
            "it resume."
        )
    kept_steps = folder.kept_steps()
    resumed = folder.find_checkpoint(console.warn, given.get("rollback"))
    if resumed is None:
        initial = None
        if given.get("init_from"):
            initial = find_initial(given, console.warn)
            given = initial.with_its_network(given)
        settings = resolve(given, None, load_tuned)
        return Plan(settings, folder, kept_steps, Progress(), initial=initial)

    before = _resumable(resumed).record["settings"]
    try:
        stored = folder.read_settings()
    except Damaged as fault:
        console.warn(f"{fault}. Using the settings in {resumed.path}.")
        stored = before
    settings = resolve(given, stored, load_tuned)
    lines = changes(before, store(settings), folder.path)
    progress = _carry_on(resumed, settings)
    return Plan(settings, folder, kept_steps, progress, resumed, changes=tuple(lines))


def games_of(settings: Settings, stage: int) -> str:
    """A digest of what decides the games. Episodes resume only if it is the same."""
    return digest(to_json([settings.env, stage_options(settings, stage)]))


def task_of(settings: Settings, progress: Progress) -> str:
    """A digest of all that a validation score depends on, apart from the policy."""
    opponent = progress.graduate or to_json(eval_opponent(settings) or "random")
    return digest([games_of(settings, progress.stage), opponent])


def _resumable(checkpoint: Checkpoint) -> Checkpoint:
    """Checksums show that it is as it was written. This shows that a trainer wrote it."""
    record = checkpoint.holding(MODEL_RECORD).holding(RESUMED_RECORD).record
    stages = record["settings"].get("curriculum") or {"stages": [{"options": {}}]}
    checkpoint.holding({"settings": {"curriculum": lambda _: _is_curriculum(stages)}})
    stage, steps = record["progress"].get("stage", 0), checkpoint.steps
    return checkpoint.holding(
        {
            "progress": {"stage": lambda _: stage < len(stages["stages"])},
            "model": {"num_timesteps": lambda counted: counted == steps},
        }
    )


def _is_curriculum(stored: Any) -> bool:
    stages = stored.get("stages") if isinstance(stored, dict) else None
    return isinstance(stages, list) and all(
        isinstance(stage, dict) and "options" in stage for stage in stages
    )


def _carry_on(resumed: Checkpoint, settings: Settings) -> Progress:
    progress = Progress(**resumed.record["progress"])
    before = resumed.record["settings"].get("curriculum")
    reached = slice(progress.stage + 1)
    options_before = [each["options"] for each in before["stages"]] if before else [{}]
    options_now = [to_json(each.options) for each in stages_of(settings)]
    if options_before[reached] != options_now[reached]:
        progress = replace(
            progress, stage=0, stage_steps=progress.steps, stage_seconds=progress.seconds
        )
    if any(
        resumed.record["settings"].get(name) != to_json(getattr(settings, name))
        for name in ("opponent", "eval_opponent")
    ):
        progress = replace(progress, graduate=None)
    if resumed.record["task"] != task_of(settings, progress):
        progress = replace(progress, win_rate=None)
    return progress
