"""What a run says as it starts and ends: which run it is, and what has changed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from envs.options import show
from envs.registry import code_options
from training.console import show_time
from training.initial import NETWORK_SETTINGS
from training.machine import load_tuned
from training.run import USED_WHEN_FINISHED, Run
from training.settings.layers import resolve, save_dir_for
from training.settings.schedules import Schedule
from training.settings.stored import differences, store


def announce_start(run: Run, given: Mapping[str, Any]) -> None:
    say, warn, init_from = run.console.say, run.console.warn, run.settings.init_from
    if not given.get("save_dir"):
        explain_folder(run, given)
    if run.record is None:
        weights = f", from the weights in {run.initial.path}" if run.initial else ""
        say(f"Starting a new run in {run.path}{weights}.")
        return
    if init_from and (run.has_new_start() or not run.record.identity):
        warn(
            f"init_from={init_from} is left unused, since {run.path} has weights of its own. To "
            "start from it, use a new save_dir."
        )
    elif init_from:
        say(f"{run.path} has already started from {init_from}, which is not read again.")
    if changed := run.changed_code():
        warn(
            f"These have other code or values than before: {', '.join(changed)}. The policy in "
            f"{run.path} was trained on the earlier ones. For a new run, use a new save_dir."
        )
    if run.will_train:
        say(f"Resuming {run.path} from its checkpoint at {_spent(run)}.")
    for line in run.changes:
        say(f"Changed {line}")
    axes = [each.axis for each in vars(run.settings).values() if isinstance(each, Schedule)]
    if run.will_train and "percent" in axes and run.has_changed("timestep_limit", "duration"):
        say("Schedules given as a share of the run now stretch over its new length.")


def announce_end(run: Run) -> None:
    if not run.finished:
        run.console.say(f"Stopped {run.path} at {_spent(run)}. Run it again to carry on.")
    elif run.progress.reached_target(run.settings):
        run.console.say(
            f"{run.path} reached its target win rate at {_spent(run)}. To extend it, raise "
            "--target-win-rate, or give --on-graduation continue."
        )
    else:
        run.console.say(
            f"{run.path} is finished, at {_spent(run)}. To extend it, give a larger --total-steps "
            "or --duration: each is the run's total."
        )


def explain_folder(run: Run, given: Mapping[str, Any]) -> None:
    """With no `save_dir`, a run is never taken for another in silence, at any verbosity."""
    folder = run.path.parent if given.get("seeds") else run.path
    if not run.identity.is_whole:
        run.console.warn(
            "The env holds an object that cannot be read, so this run cannot be told from others "
            f"of its name. To carry on with it later, give save_dir={str(folder)!r}."
        )
    elif not run.resumed and not run.path.is_relative_to(usual := save_dir_for(given)):
        run.console.warn(
            f"{usual} holds a run with another env, seed or setting, so this one goes in "
            f"{folder}. To carry on with that one instead, give it as save_dir."
        )
    env, options = run.settings.env, run.settings.env_args
    if run.resumed and (not isinstance(env, str) or options.keys() & code_options(env)):
        run.console.warn(
            f"{run.path} is taken for this run, since no change shows in the env. If a file or a "
            "program that it uses has changed, give a new save_dir."
        )
    if changed := run.training_changes():
        run.console.warn(f"{run.path} carries on with other settings: {'; '.join(changed)}.")
    if run.resumed:
        found = differences(run.stored, store(resolve(given, None, load_tuned)), digests=False)
        free = (*USED_WHEN_FINISHED, *(NETWORK_SETTINGS if given.get("init_from") else ()))
        if kept := [f"{name}={show(found[name][0])}" for name in found if name not in free]:
            run.console.warn(f"{run.path} keeps what it was given before: {', '.join(kept)}.")


def _spent(run: Run) -> str:
    return f"{run.progress.steps:,} steps and {show_time(run.progress.seconds)}"
