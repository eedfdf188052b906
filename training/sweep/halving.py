"""Trains every trial a little, and the better ones more, until one is left."""

from __future__ import annotations

import contextlib
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from envs.options import for_report
from evaluation.parallel import ClusterPool, open_pool
from training.clock import Clock
from training.console import Console, show_time
from training.experiments import allowing_drift
from training.imitate.plan import DEFAULT_EPOCHS
from training.runs.folder import RunFolder
from training.runs.locking import locked
from training.settings.schedules import WHOLE_RUN, Schedule
from training.sweep.plan import (
    CLONES,
    TRIALS,
    Round,
    SweepPlan,
    Trial,
    make_sweep_plan,
    read_record,
)
from training.sweep.trials import Cloning, Interrupted, Outcome, Training, do_job, map_on_cluster

#: Until a round has shown what starting and judging a trial costs: the share of time kept for it.
FIRST_OVERHEAD = 0.1
#: A trial always trains this much more, however far the time has been overspent.
MIN_SECONDS = 0.01
SECONDS_BETWEEN_UPDATES = 1

#: Like the built-in `map`: does the jobs, anywhere, and gives their outcomes in order.
Mapper = Callable[[Callable[[Any], Outcome], list[Any]], Iterable[Outcome]]


def sweep(
    config: str | Path | None = None, *, mapper: Mapper = map, **keywords: Any
) -> dict[str, Any]:
    """Runs the sweep in `save_dir`, or what is left of it. The winner is recorded, not deployed.

    The keywords are the flags of `python -m training.sweep`, and the result is its JSON.
    """
    plan = make_sweep_plan(config, keywords)
    if plan.own.cluster and mapper is not map:
        raise SparringError("A cluster takes the place of the mapper. Give one of them.")
    with open_pool(cluster=None if plan.record.winner else plan.own.cluster) as pool:
        pool.check_env(*(plan.judging[name] for name in ("env", "options", "opponent")))
        if isinstance(pool, ClusterPool):
            mapper = partial(map_on_cluster, pool)
        with locked(plan.folder, "sweep", "--save-dir"), Clock() as clock:
            if read_record(plan.folder) != plan.found:
                raise SparringError(f"Another sweep has just written to {plan.folder}. Run again.")
            halving = _Halving(plan, mapper, clock)
            with (
                contextlib.suppress(Interrupted),
                allowing_drift(plan.record.settings, plan.settings),
            ):
                halving.run()
    return halving.summary()


def survivor_counts(trials: int, keep: float) -> list[int]:
    """How many trials play in each round. The last round's best is the winner."""
    counts = []
    while trials > 1:
        counts.append(trials)
        trials = min(math.ceil(trials * keep), trials - 1)
    return counts


def ranked(outcomes: Mapping[str, Outcome]) -> list[str]:
    """The trials that did not fail, best first. A tie goes to the earlier one."""
    scored = [name for name in outcomes if "error" not in outcomes[name]]
    return sorted(scored, key=lambda name: (-outcomes[name]["score"], int(name)))


class _Halving:
    """Every outcome is written down as it comes, so a resume repeats no finished job."""

    def __init__(self, plan: SweepPlan, mapper: Mapper, clock: Clock) -> None:
        self._plan, self._own, self._mapper, self._clock = plan, plan.own, mapper, clock
        self._trials = {trial.name: trial for trial in plan.trials}
        self._clones, self._rounds = plan.record.clones, plan.record.rounds
        self._counts = survivor_counts(len(self._trials), self._own.keep)
        self._console = Console(plan.verbose)
        #: The round under way as `_do` counts it, its outcomes so far, and how many jobs it has.
        self._stage: tuple[int, Mapping[str, Outcome], int] = 0, {}, 0

    def run(self) -> None:
        plan, counts = self._plan, self._counts
        self._console.say(
            f"Sweeping in {plan.folder}, with {', '.join(map(str, counts))} trials by round."
        )
        self._set_aside_other_trials()
        with self._showing_progress():
            self._clone()
            alive = [name for name in self._trials if "error" not in self._clone_of(name)]
            for number, count in enumerate(counts):
                alive = alive[:count]
                if number == len(self._rounds):
                    self._rounds.append(self._next_round([len(alive), *counts[number + 1 :]]))
                self._play_round(number, alive)
                alive = ranked(self._rounds[number].outcomes)
        plan.record.winner = self._describe(self._trials[alive[0]])
        plan.write()

    def summary(self) -> dict[str, Any]:
        winner, judging = self._plan.record.winner, self._plan.judging
        if winner is None:
            self._console.say(f"Stopped {self._plan.folder}. Run it again to carry on.")
        return {
            "env": for_report(judging["env"]),
            "opponent": self._plan.opponent_name,
            "save_dir": str(self._plan.folder),
            "seconds": self._spent(),
            "finished": winner is not None,
            "winner": winner and self._describe(self._trials[winner["trial"]]),
            "trials": [self._describe(trial) for trial in self._trials.values()],
        }

    def _set_aside_other_trials(self) -> None:
        """A sweep in which every trial failed may start again with other settings."""
        folder, found, record = self._plan.folder, self._plan.found, self._plan.record
        runs = [path for name in (TRIALS, CLONES) if (path := folder / name).exists()]
        if runs and found and (found.settings, found.inputs) != (record.settings, record.inputs):
            aside = RunFolder(folder).move_aside(runs)
            self._console.say(f"The runs of the earlier sweep are now in {aside}.")

    @contextlib.contextmanager
    def _showing_progress(self) -> Iterator[None]:
        """A job may take hours, and is silent unless `verbose` is above 1."""
        ended = threading.Event()

        def show() -> None:
            while self._plan.verbose == 1 and not ended.wait(SECONDS_BETWEEN_UPDATES):
                (number, done, jobs), rounds = self._stage, len(self._counts)
                share = (number - 1 + len(done) / jobs) / rounds if number else 0
                stage = f"round {number} of {rounds}" if number else "cloning"
                text = f"{stage}: {len(done)} of {jobs} done"
                self._console.show(WHOLE_RUN * share, self._clock.seconds(), text)

        thread = threading.Thread(target=show, daemon=True)
        with self._console.showing_progress(0):
            thread.start()
            try:
                yield
            finally:
                ended.set()
                thread.join()

    def _clone(self) -> None:
        wanted = {_clone_name(each): each.cloning for each in self._plan.trials if each.cloning}
        jobs = {}
        for name, keywords in wanted.items():
            if self._own.duration and not keywords.get("duration"):
                seconds = self._own.duration * self._own.clone_share / len(wanted)
                keywords = {"epochs": DEFAULT_EPOCHS, **keywords, "duration": seconds}
            jobs[name] = Cloning(keywords)
        self._do(jobs, self._clones, 0)

    def _clone_of(self, name: str) -> Outcome:
        trial = self._trials[name]
        return self._clones.get(_clone_name(trial), {}) if trial.cloning else {}

    def _next_round(self, counts: list[int]) -> Round:
        """The rounds that are left share what is left evenly, and so do the trials of each."""
        if self._own.total_steps:
            share = self._own.total_steps / (len(self._rounds) + len(counts))
            extras = [max(share // count, 1) for count in counts]
        else:
            left = (self._own.duration or 0) - self._spent()
            overhead = self._overhead() * sum(counts) if self._rounds else left * FIRST_OVERHEAD
            share = (left - overhead) / len(counts)
            extras = [max(share / count, MIN_SECONDS) for count in counts]
        length = self._rounds[-1].length if self._rounds else 0
        return Round(length + extras[0], length + sum(extras))

    def _overhead(self) -> float:
        """The seconds that a trial of the last round took, beyond those it was given to train."""
        lengths = [0, *(each.length for each in self._rounds)]
        outcomes = self._rounds[-1].outcomes
        taken = [outcomes[name]["seconds"] for name in ranked(outcomes)]
        return max(sum(taken) / len(taken) - (lengths[-1] - lengths[-2]), 0)

    def _spent(self) -> float:
        groups = [self._clones, *(each.outcomes for each in self._rounds)]
        return sum(outcome["seconds"] for group in groups for outcome in group.values())

    def _play_round(self, number: int, alive: list[str]) -> None:
        now = self._rounds[number]
        before = self._rounds[number - 1].outcomes if number else {}
        jobs = {
            name: Training(
                # A run that has begun has weights of its own.
                {**self._trials[name].settings, **({"init_from": None} if number else {})},
                "steps" if self._own.total_steps else "seconds",
                now.length,
                now.final_length,
                before.get(name, {}).get("trained_seconds", 0.0),
                self._plan.judging,
            )
            for name in alive
        }
        self._do(jobs, now.outcomes, number + 1)

    def _do(self, jobs: Mapping[str, Any], outcomes: dict[str, Outcome], number: int) -> None:
        """`number` is the round's, counted from 1, or 0 for the clones."""
        self._stage = number, outcomes, len(jobs)
        self._plan.write()
        if names := [name for name in jobs if name not in outcomes]:
            done = self._mapper(do_job, [jobs[name] for name in names])
            for name, outcome in zip(names, done, strict=True):
                outcomes[name] = outcome
                self._plan.write()
                self._report(
                    f"Round {number}, trial {name}" if number else f"Clone {name}", outcome
                )
        if outcomes and all("error" in outcome for outcome in outcomes.values()):
            # The fault is likely not the trials' own, so they get another chance once it is fixed.
            error = next(iter(outcomes.values()))["error"]
            outcomes.clear()
            self._rounds[:] = [each for each in self._rounds if each.outcomes]
            self._plan.write()
            raise SparringError(f"Every trial failed. The first said: {error}")

    def _report(self, job: str, outcome: Outcome) -> None:
        if "error" in outcome:
            self._console.warn(f"{job} failed, and is out: {outcome['error']}")
            return
        figure = "score" if "score" in outcome else "accuracy"
        self._console.say(f"{job}: {figure} {outcome[figure]:.4g}, {show_time(self._spent())} in.")

    def _describe(self, trial: Trial) -> dict[str, Any]:
        played = [each.outcomes[trial.name] for each in self._rounds if trial.name in each.outcomes]
        latest = played[-1] if played else self._clone_of(trial.name)
        values = {
            name: str(v) if isinstance(v, Schedule) else v for name, v in trial.values.items()
        }
        return {
            "trial": trial.name,
            "values": for_report(values),
            "run": trial.settings["save_dir"],
            "rounds": len(played),
            **{key: value for key, value in latest.items() if key != "seconds"},
        }


def _clone_name(trial: Trial) -> str:
    return Path(trial.settings["init_from"]).name
