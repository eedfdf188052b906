"""Evaluation as a run goes, on validation seeds, and the best model that it finds."""

from __future__ import annotations

import math

from envs.seeds import SeedRange
from evaluation.arena import play
from evaluation.results import Results
from training.plan import task_of
from training.ppo.interface import StopCheck
from training.progress import Progress
from training.runs import atomic, checkpoints
from training.runs.folder import RunFolder
from training.saving import Saver
from training.settings.layers import stage_options
from training.settings.schema import Settings
from training.trainer import Trainer

#: Unless `eval_every` is set: the steps trained for each move that the last evaluation took.
STEPS_PER_EVALUATED_MOVE = 33


def is_due(progress: Progress, settings: Settings) -> bool:
    """It counts steps and never seconds, so that a resumed run evaluates where it would have."""
    every = settings.eval_every or STEPS_PER_EVALUATED_MOVE * progress.evaluated_moves
    return progress.steps - progress.evaluated_steps >= every


class Validation:
    def __init__(self, folder: RunFolder, trainer: Trainer, saver: Saver) -> None:
        self._folder, self._trainer, self._saver = folder, trainer, saver
        # best/ holds its own score, since it may be newer than the checkpoint that is resumed.
        try:
            record = checkpoints.verify(folder.best)
            self._best = {record["task"]: record["score"]}
        except atomic.Damaged:
            self._best = {}

    @property
    def is_stale(self) -> bool:
        """Whether the best model was scored on another task, so that any score replaces it."""
        return bool(self._best) and self._task not in self._best

    @property
    def _task(self) -> str:
        return task_of(self._trainer.settings, self._trainer.stage)

    def play(self, stop: StopCheck) -> Results:
        """Plays the export, so that the score belongs to the very thing that agents run."""
        trainer, settings = self._trainer, self._trainer.settings
        with atomic.scratch(self._folder.path / "candidate") as candidate:
            with atomic.naming_failures(candidate):
                self._saver.export(candidate, trainer.stage)
            return play(
                candidate,
                settings.env,
                settings.eval_games,
                seed_range=SeedRange.VALIDATION,
                options=stage_options(settings, trainer.stage),
                opponent=settings.opponent,
                threads=trainer.threads,
                workers=settings.workers,
                stop=stop,
            )

    def keep_if_best(self, progress: Progress, score: float) -> bool:
        """A tie goes to the later model, which has trained for longer."""
        if score < self._best.get(self._task, -math.inf):
            return False
        self._saver.write_best(progress, score)
        self._best = {self._task: score}
        return True
