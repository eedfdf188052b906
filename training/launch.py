"""One launch of a run: from its last checkpoint to its end, or to a stop."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from time import monotonic as clock
from typing import Any

from stable_baselines3.common.callbacks import CallbackList

from envs.errors import SparringError
from evaluation.arena import Stopped
from evaluation.results import Results
from evaluation.values import parse_duration
from training import logs, validation
from training.console import Console, show_time
from training.dashboard import cards
from training.machine import load_tuned, tuned_file
from training.plan import Plan
from training.ppo.interface import Collected, Updated
from training.progress import stages_of
from training.runs import atomic
from training.saving import Saver
from training.settings.layers import stage_options
from training.settings.schedules import Schedule
from training.settings.stored import show, store, to_json
from training.stopping import Abandoned, Stop
from training.trainer import Trainer
from training.watching.live import LivePage

#: A snapshot is renewed once it is this many times as old as it cost, which bounds their share.
SNAPSHOT_AGE_IN_COSTS = 100


class Launch:
    """The caller holds the folder's lock."""

    def __init__(
        self, plan: Plan, trainer: Trainer, saver: Saver, stop: Stop, console: Console
    ) -> None:
        self.settings, self.folder, self.progress = plan.settings, plan.folder, plan.progress
        self._plan, self._trainer, self._saver = plan, trainer, saver
        self.model, self._stop, self._console = trainer.model, stop, console
        self._validation = validation.Validation(plan.folder, trainer, saver)
        self._page = LivePage(plan.settings, saver.export, console)
        self._saved = plan.progress if plan.resumed else None
        self._snapshot = saver.snapshot(plan.progress)
        self._clock = 0.0

    def run(self) -> None:
        self._announce()
        with contextlib.ExitStack() as stack:
            self._logger = logs.open_logger(
                self.settings,
                self.folder,
                self.progress.steps,
                self._saver.run_id,
                [*cards(self._trainer)],
            )
            stack.callback(self._close_logger)
            stack.callback(self._validation.close)
            stack.enter_context(self._page)
            self._start_callbacks()
            percent = self.progress.position(self.settings).percent
            stack.enter_context(self._console.showing_progress(percent))
            try:
                self._train()
            except (Abandoned, Stopped):
                self._save_snapshot()
            except Exception:
                # The first fault is the one to report, and the last checkpoint is still whole.
                with contextlib.suppress(Exception):
                    if self._snapshot.progress.steps:
                        self._save_snapshot()
                raise
            if self._callback:
                self._callback.on_training_end()

    def _train(self) -> None:
        with self._stop.abandonable():
            self._page.start(self.progress)
        self._clock = clock()
        if self.settings.on_graduation == "continue" and self.progress.clears_target(self.settings):
            self._face_graduate()  # An earlier launch stopped here.
        while not self._stop.requested and not self.progress.is_finished(self.settings):
            with self._stop.abandonable():
                self._follow_curriculum()
                collected, updated = self._iterate()
                row = self._count(collected, updated)
                row |= self._validate(is_last=collected.stopped)
            if collected.stopped:
                self._console.say("A callback asked to stop.")
                self._stop.request()
            self._record(row)
            self._checkpoint_if_due()
            self._page.offer(self.progress)
        self._checkpoint()

    def _follow_curriculum(self) -> None:
        now = self.progress
        if now.stage_is_over(self.settings):
            self.progress = replace(
                now,
                stage=now.stage + 1,
                stage_steps=now.steps,
                stage_seconds=now.seconds,
                win_rate=None,
            )
            self._validation.close()
            self._trainer.enter_stage(self.progress.stage)
            self._announce_stage()

    def _iterate(self) -> tuple[Collected, Updated | None]:
        position = self.progress.position(self.settings)
        collected, updated = self._trainer.iterate(position, self._callback, self._stop.is_overdue)
        if self._stop.is_overdue():
            raise Abandoned
        if collected.failures:
            self._console.warn(f"A fault in the env cut an episode short: {collected.failures[0]}")
        return collected, updated

    def _count(self, collected: Collected, updated: Updated | None) -> logs.Row:
        model, before, last_clock = self.model, self.progress, self._clock
        self._clock = clock()
        seconds = self._clock - last_clock
        self.progress = replace(before, steps=model.num_timesteps, seconds=before.seconds + seconds)
        hyperparameters = self._trainer.hyperparameters(before.position(self.settings))
        return {
            "steps": self.progress.steps,
            "updates": model.updates,
            "samples_optimized": model.samples_optimized,
            "seconds": self.progress.seconds,
            "steps_per_s": collected.decisions / seconds if seconds else 0.0,
            **({"stage": self.progress.stage + 1} if self.settings.curriculum else {}),
            **logs.collection_figures(collected, self._trainer.spec),
            **self._trainer.league.advance(self.progress.steps),
            **logs.update_figures(updated, hyperparameters),
            **self._trainer.figures(),
            **logs.memory_figures(self._trainer.memory()),
        }

    def _validate(self, is_last: bool) -> logs.Row:
        now = self.progress
        is_due = validation.is_due(now, self.settings)
        is_last = is_last or now.is_finished(self.settings)
        if not (is_due or is_last):
            return {}
        results, picture = self._validation.evaluate(now, self._stop.is_overdue, is_last)
        if picture:
            logs.record_picture(self._logger, picture)
        assured = results.summary()["ci95"][0]
        self.progress = replace(now, win_rate=results.win_rate, assured_win_rate=assured)
        # The extra one at the end leaves the rhythm alone, so an extended run keeps to it.
        if is_due:
            self.progress = replace(
                self.progress,
                evaluated_steps=now.steps,
                evaluated_games=len(results.seeds),
                evaluated_moves=int(results.moves.sum()),
            )
        is_best = self._validation.keep_if_best(self.progress, results, self._stop.is_overdue)
        self._console.say(
            f"Validation at {now.steps:,} steps: mean {results.score_name} "
            f"{results.mean_score:.4g}, {results.win_rate:.1%} won of {len(results.seeds):,} games"
            + (", the best so far." if is_best else ".")
        )
        if self.progress.clears_target(self.settings):
            self._graduate(results)
        return logs.validation_figures(results)

    def _graduate(self, results: Results) -> None:
        now = self.progress
        folder = self._saver.write_graduate(now, results.mean_score, len(results.seeds))
        self._console.say(
            f"Graduated: the win rate is at least {now.assured_win_rate:.1%}, by its 95% interval. "
            f"The policy is in {folder}."
        )
        if self.settings.on_graduation == "continue":
            self._face_graduate()

    def _face_graduate(self) -> None:
        steps = self.progress.steps
        self._trainer.league.promote_graduate(steps)
        self._validation.close()
        self.progress = replace(self.progress, graduate=steps, win_rate=None)
        self._console.say("The graduate is the opponent from now on.")

    def _record(self, row: logs.Row) -> None:
        recorded: dict[str, Any] = self._logger.name_to_value
        from_callbacks = {key: float(v) for key, v in recorded.items() if isinstance(v, Real)}
        self.folder.metrics.append(from_callbacks | row)
        for key, value in row.items():
            self._logger.record(key, value)
        with atomic.naming_failures(self.folder.tensorboard):
            self._logger.dump(self.progress.steps)
        self._console.show_progress(self.progress.position(self.settings).percent, row)

    def _checkpoint_if_due(self) -> None:
        now, saved, every = self.progress, self._saved, self.settings.checkpoint_every
        if isinstance(every, int):
            is_due = now.steps // every > (saved.steps if saved else 0) // every
        else:  # The first comes at once, so that a folder that cannot take one fails early.
            is_due = not saved or now.seconds - saved.seconds >= parse_duration(every, "")
        last = self._snapshot
        if is_due:
            self._checkpoint()
        elif now.seconds - last.progress.seconds >= SNAPSHOT_AGE_IN_COSTS * last.cost:
            self._snapshot = self._saver.snapshot(now)

    def _checkpoint(self) -> None:
        if self._snapshot.progress != self.progress:
            self._snapshot = self._saver.snapshot(self.progress)
        self._write_snapshot()

    def _save_snapshot(self) -> None:
        """Drops the work in progress, and saves the run as it stood between two updates."""
        self.progress = self._snapshot.progress
        self._trainer.load_weights(self._snapshot.state.tensors, self.folder.path)
        self.model.num_timesteps = self.progress.steps
        self.folder.metrics.cut_after(self.progress.steps)
        self._write_snapshot()

    def _write_snapshot(self) -> None:
        if self._saved is None or self._saved.steps != self.progress.steps:
            self._saver.write_checkpoint(self._snapshot)
            self._saved = self.progress
        elif not self.folder.model_zip.exists():
            self._saver.write_zip()

    def _start_callbacks(self) -> None:
        model = self.model
        model.set_logger(self._logger)
        extensions = list(self.settings.extensions)
        self._callback = CallbackList(extensions) if extensions else None
        if self._callback:
            self._callback.init_callback(model)
            total = self.settings.timestep_limit
            self._callback.on_training_start({"self": model, "total_timesteps": total}, {})

    def _close_logger(self) -> None:
        with contextlib.suppress(OSError):  # A full disk has been reported already.
            self._logger.close()

    def _announce(self) -> None:
        plan, trainer, say = self._plan, self._trainer, self._console.say
        if plan.resumed:
            self._announce_changes()
        parameters = sum(each.numel() for each in trainer.model.network.parameters())
        say(f"Training on {trainer.device}: {trainer.describe()}, {parameters:,} parameters.")
        if not plan.resumed and load_tuned(self.settings):
            say(f"This machine's defaults come from {tuned_file()}.")
        if self.settings.curriculum:
            self._announce_stage()

    def _announce_changes(self) -> None:
        say, changed = self._console.say, self._plan.changes
        for line in changed:
            say(f"Changed {line}")
        if differences := ", ".join(self._saver.engine_changes):
            self._console.warn(
                f"The engine is not the one that this run was trained on: {differences}. Its rules "
                "and seeds may differ, so scores from before may not compare. To carry on exactly, "
                "stop and install the earlier one."
            )
        schedules = [each for each in vars(self.settings).values() if isinstance(each, Schedule)]
        is_relative = any(each.axis == "percent" for each in schedules)
        if is_relative and any(
            line.startswith(("timestep_limit:", "duration:")) for line in changed
        ):
            say("Schedules given as a share of the run now stretch over its new length.")
        if self._validation.is_stale(self.progress):
            say("The task has changed, so the best score starts again.")
        if not self._saver.episodes_carry_on:
            say("The games in progress cannot carry on, so fresh ones start.")
        if self.settings.init_from:
            say("init_from is left unused, since the run has weights of its own.")

    def _announce_stage(self) -> None:
        stage, count = self.progress.stage, len(stages_of(self.settings))
        options = show(to_json(stage_options(self.settings, stage)))
        self._console.say(f"Stage {stage + 1} of {count}: {options}")


def _trainer_for(plan: Plan, stop: Stop, console: Console) -> Trainer:
    start = plan.settings, plan.progress.stage, plan.progress.graduate is not None
    if not plan.settings.cluster:
        return Trainer(*start)
    from training.cluster.trainer import ClusterTrainer

    return ClusterTrainer(*start, console=console, stop=stop.is_overdue)


@contextlib.contextmanager
def open_launch(plan: Plan, stop: Stop, console: Console) -> Iterator[Launch | None]:
    """Starts the envs, and only then takes the folder. None means that a stop came first."""
    folder = plan.folder
    if plan.resumed:
        spent = f"{plan.progress.steps:,} steps and {show_time(plan.progress.seconds)}"
        console.say(f"Resuming {folder.path} from its checkpoint at {spent}.")
    else:
        weights = f", from the weights in {plan.initial.path}" if plan.initial else ""
        console.say(f"Starting a new run in {folder.path}{weights}.")
    with contextlib.ExitStack() as stack:
        try:
            with stop.abandonable():
                trainer = stack.enter_context(_trainer_for(plan, stop, console))
                saver = Saver(plan, trainer, console)
        except Abandoned:
            yield None
            return
        stack.enter_context(folder.locked())
        if folder.kept_steps() != plan.kept_steps:
            raise SparringError(f"Another trainer has just written to {folder.path}. Run again.")
        if aside := folder.rewind(plan.resumed.steps if plan.resumed else None):
            console.warn(f"What the run held beyond this point is now in {aside}.")
        folder.write_settings(store(plan.settings))
        yield Launch(plan, trainer, saver, stop, console)
