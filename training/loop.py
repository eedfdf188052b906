"""The training loop: one launch of a run, from its last checkpoint to its end or to a stop."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial

from stable_baselines3.common.callbacks import BaseCallback, CallbackList

from envs.options import show
from training import saving
from training.clock import Clock
from training.console import Console, show_time
from training.logs import Logs, update_figures
from training.machine import load_tuned, tuned_file
from training.progress import stages_of
from training.run import Run
from training.settings.layers import stage_options
from training.settings.schedules import Schedule
from training.settings.stored import to_json
from training.stopping import Abandoned, Stop
from training.trainer import Trainer
from training.validation import Validation
from training.watching.live import LivePage


def train(run: Run, trainer: Trainer, stop: Stop, console: Console) -> None:
    """Trains until the run is finished or `stop` is requested. However it ends, it saves."""
    settings = run.settings

    def poll(doing: str) -> bool:
        console.show_busy(run.progress.seconds + clock.seconds() - counted, doing)
        return stop.is_overdue()

    with (
        Logs(run, trainer) as logs,
        LivePage(settings, partial(saving.write_export, trainer), console) as page,
        _callbacks(trainer) as callback,
        console.showing_progress(run.progress.position(settings).percent),
        Clock() as clock,
        saving.Checkpoints(run, trainer, console) as checkpoints,
    ):
        validation = Validation(run, trainer, logs, console, poll)
        with stop.abandonable():
            page.start(run.progress)
        if settings.on_graduation == "continue" and run.progress.clears_target(settings):
            validation.face_graduate()  # An earlier launch stopped here.
        counted = clock.seconds()

        while not run.finished and not stop.requested:
            with stop.abandonable():
                if run.progress.stage_is_over(settings):
                    _enter_next_stage(run, trainer, console)
                position = run.progress.position(settings)
                collected, updated = trainer.iterate(position, callback, partial(poll, "training"))
                if stop.is_overdue():
                    raise Abandoned
                counted += (seconds := clock.seconds() - counted)
                run.advance(steps=trainer.model.num_timesteps, seconds=position.seconds + seconds)
                row = update_figures(run.progress, trainer, collected, updated, seconds)
                row |= trainer.league.advance(run.progress.steps)
                row |= validation.validate(is_last=collected.stopped or run.finished)
            for failure in collected.failures[:1]:
                console.warn(f"A fault in the env cut an episode short: {failure}")
            if collected.stopped:
                console.say("A callback asked to stop.")
                stop.request()
            logs.record(row)
            console.show_progress(run.progress.position(settings).percent, row)
            checkpoints.save_if_due()
            page.offer(run.progress)


@contextlib.contextmanager
def started(run: Run, stop: Stop, console: Console) -> Iterator[Trainer | None]:
    """Starts the envs, and only then takes the folder. None means that a stop came first."""
    _announce_run(run, console)
    with contextlib.ExitStack() as stack:
        try:
            with stop.abandonable():
                trainer = stack.enter_context(_trainer_for(run, stop, console))
                run.check_spaces(trainer.spec)
                if run.resumed:
                    saving.restore(run, trainer, console)
                # Made now, since a save after Ctrl+C has no time to trace the network.
                trainer.exporter.set_options({})
                if run.initial:
                    trainer.start_from(run.initial)
                if not run.resumed:
                    trainer.accelerate()
        except Abandoned:
            yield None
            return
        with run.writing(console):
            _announce_trainer(run, trainer, console)
            yield trainer


def _trainer_for(run: Run, stop: Stop, console: Console) -> Trainer:
    start = run.settings, run.progress.stage, run.progress.graduate is not None
    if not run.settings.cluster:
        return Trainer(*start)
    from training.cluster.trainer import ClusterTrainer

    return ClusterTrainer(*start, console=console, stop=stop.is_overdue)


@contextlib.contextmanager
def _callbacks(trainer: Trainer) -> Iterator[BaseCallback | None]:
    settings, model = trainer.settings, trainer.model
    if not settings.extensions:
        yield None
        return
    callback = CallbackList(list(settings.extensions))
    callback.init_callback(model)
    callback.on_training_start({"self": model, "total_timesteps": settings.timestep_limit}, {})
    yield callback
    callback.on_training_end()


def _enter_next_stage(run: Run, trainer: Trainer, console: Console) -> None:
    now = run.progress
    run.advance(
        stage=now.stage + 1, stage_steps=now.steps, stage_seconds=now.seconds, win_rate=None
    )
    trainer.enter_stage(run.progress.stage)
    _announce_stage(run, console)


def _announce_run(run: Run, console: Console) -> None:
    if not run.resumed:
        weights = f", from the weights in {run.initial.path}" if run.initial else ""
        console.say(f"Starting a new run in {run.path}{weights}.")
        return
    spent = f"{run.progress.steps:,} steps and {show_time(run.progress.seconds)}"
    console.say(f"Resuming {run.path} from its checkpoint at {spent}.")
    for line in run.changes:
        console.say(f"Changed {line}")
    schedules = [each for each in vars(run.settings).values() if isinstance(each, Schedule)]
    is_longer = any(line.startswith(("timestep_limit:", "duration:")) for line in run.changes)
    if is_longer and any(each.axis == "percent" for each in schedules):
        console.say("Schedules given as a share of the run now stretch over its new length.")


def _announce_trainer(run: Run, trainer: Trainer, console: Console) -> None:
    parameters = sum(each.numel() for each in trainer.model.network.parameters())
    console.say(f"Training on {trainer.device}: {trainer.describe()}, {parameters:,} parameters.")
    if not run.resumed and load_tuned(run.settings):
        console.say(f"This machine's defaults come from {tuned_file()}.")
    if run.settings.curriculum:
        _announce_stage(run, console)


def _announce_stage(run: Run, console: Console) -> None:
    stage, count = run.progress.stage, len(stages_of(run.settings))
    options = show(to_json(stage_options(run.settings, stage)))
    console.say(f"Stage {stage + 1} of {count}: {options}")
