"""Evaluation as a run goes, on validation seeds, and the best model that it finds.

All of it counts steps and never seconds, so that a resumed run evaluates as an unbroken one does.
"""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from envs.pictures import Picture
from envs.seeds import SeedRange, draw_seeds
from envs.stored import Damaged, expect, is_count
from evaluation.intervals import games_to_clear
from evaluation.results import Results
from training.plan import task_of
from training.ppo.interface import StopCheck
from training.progress import Progress, stages_of
from training.runs import atomic, checkpoints
from training.runs.folder import RunFolder
from training.saving import Saver
from training.settings.schema import Settings
from training.trainer import Trainer

#: Unless `eval_every` is set: the steps trained for each move that the last evaluation took.
#: A young run improves fast, so it is evaluated sooner, each time its length doubles.
STEPS_PER_EVALUATED_MOVE, MIN_STEPS_PER_EVALUATED_MOVE = 100, 8
#: Unless `eval_games` is set: the counts to choose from, and the moves that they may take.
GAME_COUNTS = (8, 32, 128, 256)
MOVES_ALWAYS_AFFORDED, STEPS_PER_AFFORDED_MOVE = 2048, 100
STEPS_PER_PICTURE, MAX_STEPS_TO_A_PICTURE = 100_000, 100

BEST_RECORD = checkpoints.MODEL_RECORD | {"score": Real, "score_games": is_count}


def is_due(progress: Progress, settings: Settings) -> bool:
    moves = progress.evaluated_moves
    doubled = max(progress.evaluated_steps, MIN_STEPS_PER_EVALUATED_MOVE * moves)
    every = settings.eval_every or min(STEPS_PER_EVALUATED_MOVE * moves, doubled)
    return progress.steps - progress.evaluated_steps >= every


def is_picture_due(progress: Progress) -> bool:
    """At the first evaluation, and then at the first after each `STEPS_PER_PICTURE`."""
    before = progress.evaluated_steps
    return not before or progress.steps // STEPS_PER_PICTURE > before // STEPS_PER_PICTURE


def games_to_play(progress: Progress, settings: Settings) -> int:
    """Few while long games would outweigh the training, but many if a win rate decides anything."""
    if settings.eval_games:
        return settings.eval_games
    if settings.target_win_rate or stages_of(settings)[progress.stage].win_rate:
        return max(GAME_COUNTS[-1], games_to_clear(settings.target_win_rate or 1))
    if not progress.evaluated_games:
        return GAME_COUNTS[0]
    moves = max(MOVES_ALWAYS_AFFORDED, progress.steps // STEPS_PER_AFFORDED_MOVE)
    afforded = moves * progress.evaluated_games // max(progress.evaluated_moves, 1)
    return max((count for count in GAME_COUNTS if count <= afforded), default=GAME_COUNTS[0])


class Validation:
    def __init__(self, folder: RunFolder, trainer: Trainer, saver: Saver) -> None:
        self._folder, self._trainer, self._saver = folder, trainer, saver
        # best/ holds its own score, since it may be newer than the checkpoint that is resumed.
        try:
            self._best: Mapping[str, Any] = checkpoints.verify(folder.best)
            expect(self._best, BEST_RECORD, folder.best)
        except Damaged:
            self._best = {}

    def is_stale(self, progress: Progress) -> bool:
        """Whether the best model was scored on another task, so that any score replaces it."""
        task = task_of(self._trainer.settings, progress)
        return self._best.get("task", task) != task

    def evaluate(
        self, progress: Progress, stop: StopCheck, is_last: bool
    ) -> tuple[Results, Picture | None]:
        """Plays the export, so that the score belongs to the very thing that agents run.

        When a picture is due, it plays the start of the first game again to draw it.
        """
        with atomic.scratch(self._folder.path / "candidate") as candidate:
            with atomic.naming_failures(candidate):
                self._saver.export(candidate, progress.stage)
            results = self._play(candidate, games_to_play(progress, self._trainer.settings), stop)
            if not (is_last or is_picture_due(progress)):
                return results, None
            steps = min(int(results.moves[0]) // 2, MAX_STEPS_TO_A_PICTURE)
            return results, self._trainer.picture(candidate, results.seeds[:1], steps)

    def keep_if_best(self, progress: Progress, results: Results, stop: StopCheck) -> bool:
        """Both are judged on the same games, and a tie goes to the one that has trained longer."""
        games, best = len(results.seeds), self._best
        if best and not self.is_stale(progress):
            if best["score_games"] != games:
                if best["progress"]["steps"] > progress.steps:
                    return False  # This evaluation is a repeat, and best/ has already outlasted it.
                score = self._play(self._folder.best, games, stop).mean_score
                self._best = best = {**best, "score": score, "score_games": games}
            if results.mean_score < best["score"]:
                return False
        self._best = self._saver.write_best(progress, results.mean_score, games)
        return True

    def close(self) -> None:
        """The next evaluation opens its envs anew, with the options of that time."""
        self._trainer.close_arena()

    def _play(self, export: Path, games: int, stop: StopCheck) -> Results:
        return self._trainer.play(export, draw_seeds(SeedRange.VALIDATION, 0, games), stop)
