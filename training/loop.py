"""The training loop: one launch of a run, from its last checkpoint to its end or to a stop."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from envs.options import show
from evaluation.arena import Stopped
from training.algorithms import with_policy_lag
from training.machine import load_tuned, tuned_file
from training.monitor import monitoring
from training.placement import placed
from training.progress import settings_at, stages_of
from training.run import Run
from training.saving import Checkpoints, restore, write_start
from training.settings.layers import stage_options
from training.settings.stored import to_json
from training.shards.launch import Process
from training.shards.local import local_trainer
from training.shards.plan import is_long
from training.stopping import Abandoned, Stop
from training.trainer import Trainer
from training.validation import Validation


def train(run: Run, trainer: Trainer, stop: Stop) -> None:
    """Trains until the run is finished or `stop` is requested. However it ends, it saves."""
    model = trainer.model
    algorithm = with_policy_lag(trainer.algorithm, model.lag)
    with monitoring(run, trainer, stop) as monitor, Checkpoints(run, trainer) as checkpoints:
        validation = Validation(run, trainer, monitor)
        while not run.finished and not stop.requested:
            with stop.abandonable():  # If a stop cuts this short, the last whole update is saved.
                follow_curriculum(run, trainer)
                model.begin_iteration(settings_at(run.settings, run.position))

                rollout = algorithm.collect(model, monitor.callback, monitor.should_stop)
                losses = algorithm.update(model, rollout.experience, monitor.should_stop)

                metrics = monitor.count(rollout, losses)
                metrics |= trainer.league.advance(run.progress.steps)
                metrics |= validation.run_if_due(is_last=rollout.stopped or run.finished)
            monitor.report(rollout, metrics)
            with monitor.off_the_clock():
                _ = trainer.exporter  # A save after Ctrl+C has no time to trace the network.
            checkpoints.save_if_due()


def follow_curriculum(run: Run, trainer: Trainer) -> None:
    now = run.progress
    if now.stage_is_over(run.settings):
        run.advance(
            stage=now.stage + 1, stage_steps=now.steps, stage_seconds=now.seconds, win_rate=None
        )
        trainer.enter_stage(now.stage + 1)
        _announce_stage(run)


@contextlib.contextmanager
def started(run: Run, stop: Stop, launched: Sequence[Process] = ()) -> Iterator[Trainer | None]:
    """Starts the envs, and only then takes the folder. None means that a stop came first."""
    with contextlib.ExitStack() as stack:
        try:
            with stop.abandonable():
                trainer = stack.enter_context(_trainer_for(run, stop, launched))
                run.check_spaces(trainer.spec)
                if run.resumed:
                    restore(run, trainer)
                _ = trainer.positions  # Later, the envs may have failed.
                if not isinstance(run.settings.architecture, str):
                    _ = trainer.exporter  # A user's network that it refuses trains for no time.
                if run.initial:
                    trainer.start_from(run.initial)
                if not run.resumed:
                    trainer.accelerate()
                trainer.get_ready(stop.is_overdue)
        except (Abandoned, Stopped):
            yield None
            return
        with run.writing():
            _announce_trainer(run, trainer)
            if run.initial:
                write_start(run, trainer, run.initial.origin)
            yield trainer


def _trainer_for(run: Run, stop: Stop, launched: Sequence[Process]) -> Trainer:
    start = run.settings, run.progress.stage, run.progress.graduate is not None
    if not run.settings.cluster:
        long = is_long(run.settings, run.progress)
        start = placed(run.settings), *start[1:]
        return local_trainer(*start, console=run.console, is_long=long, launched=launched)
    from training.cluster.trainer import ClusterTrainer

    return ClusterTrainer(*start, console=run.console, stop=stop.is_overdue)


def _announce_trainer(run: Run, trainer: Trainer) -> None:
    size = sum(each.numel() for each in trainer.model.network.parameters())
    run.console.say(f"Training on {trainer.device}: {trainer.describe()}, {size:,} parameters.")
    if not run.resumed and load_tuned(run.settings):
        run.console.say(f"This machine's defaults come from {tuned_file()}.")
    if run.settings.curriculum:
        _announce_stage(run)


def _announce_stage(run: Run) -> None:
    stage, count = run.progress.stage, len(stages_of(run.settings))
    options = show(to_json(stage_options(run.settings, stage)))
    run.console.say(f"Stage {stage + 1} of {count}: {options}")
