"""A policy that keeps playing while it learns from its last round."""

from __future__ import annotations

import contextlib
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from envs.errors import SparringError, one_line
from envs.paths import expand_home
from envs.spec import Spec
from training.rounds import store
from training.rounds.actor import Actor, Observation
from training.rounds.board import Board
from training.rounds.experience import Experience, Recorder
from training.rounds.jobs import Job, Passed, Start
from training.rounds.process import Listener, Trainer, TrainerProcess
from training.rounds.settings import RoundSettings
from training.rounds.starting import Beginning, find_beginning
from training.rounds.store import Progress, Saved, Store
from training.runs.locking import locked

#: This many dropped passes in a row get a warning, as does each doubling of them.
STARVED_AFTER = 3
LAST_PASS_SECONDS = 30.0


def warn_on_stderr(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


@dataclass(frozen=True)
class _Ended:
    experience: Experience
    figures: Mapping[str, float]


@dataclass(frozen=True)
class _Closing:
    deadline: float


class RoundLearner:
    """Call `act`, `pay` and `end_round` from one thread. None of them waits for training or a disk.

    Weights are saved before they are acted on, so a kill costs at most the pass under way.

    Args:
        spec: One seat's spaces.
        folder: Where the weights and logs go. One learner holds it at a time.
        env_id: One of our ids, for its game's network and its `pretrained` policy.
        init_from: The weights to start from if the folder has none: `pretrained`, or a path.
        rollback: The number of a checkpoint to start from, in place of `latest/`.
        trainer: Starts whatever runs the passes.
    """

    def __init__(
        self,
        spec: Spec,
        folder: str | os.PathLike[str],
        settings: RoundSettings | None = None,
        *,
        env_id: str | None = None,
        init_from: str | None = None,
        rollback: int | None = None,
        warn: Callable[[str], None] = warn_on_stderr,
        trainer: Callable[[Start, Listener], Trainer] = TrainerProcess,
    ) -> None:
        self.settings = settings = settings or RoundSettings()
        self._store, self._warn = Store(expand_home(folder), warn), warn
        self._recorder = Recorder(spec, settings.kept_decisions)
        self._inbox: queue.SimpleQueue[_Ended | _Closing | Passed | None] = queue.SimpleQueue()
        self._fault: str | None = None
        self._fault_told = False
        self._training = self._failing_to_save = self._checkpoint_due = False
        self._dropped_in_a_row = 0
        with contextlib.ExitStack() as stack:
            stack.enter_context(locked(self._store.folder, "bot", "--save-dir"))
            beginning = find_beginning(self._store, spec, env_id, init_from, rollback)
            start = Start(spec, env_id, settings, beginning.model, beginning.origin)
            self._trainer = trainer(start, self._inbox.put)
            stack.callback(self._trainer.close)
            self._begin(beginning, rolling_back=rollback is not None)
            self._held = stack.pop_all()
        self._keeper = threading.Thread(target=self._keep, daemon=True)
        self._keeper.start()

    @property
    def progress(self) -> Progress:
        """The rounds that are settled, earlier launches included."""
        return self._saved.progress

    def act(self, observation: Observation, mask: np.ndarray) -> np.ndarray:
        """Samples and records an action, for fields by `Spec.fields` and a packed mask."""
        if self._fault:
            self._fault_told = True
            raise SparringError(self._fault)
        actor = self.actor  # Read once, since a new one may take its place at any moment.
        action, log_prob = actor.sample(observation, mask, self._rng)
        self._recorder.add(observation, mask, action, log_prob, actor.value(observation))
        return action

    def pay(self, reward: float) -> None:
        """Credits the last decision."""
        self._recorder.pay(reward)

    def end_round(
        self, figures: Mapping[str, float] | None = None, cut_short_at: Observation | None = None
    ) -> None:
        """Starts the round's pass. An interrupted round gives its last state as `cut_short_at`."""
        if decisions := self._recorder.decisions:
            last_value = 0.0 if cut_short_at is None else self.actor.value(cut_short_at)
            own = {"decisions": decisions, "interrupted": cut_short_at is not None}
            self._rounds_ended += 1
            self._inbox.put(_Ended(self._recorder.take(last_value), {**(figures or {}), **own}))

    def close(self, patience: float = LAST_PASS_SECONDS) -> None:
        """Gives the pass under way `patience` seconds to finish, and frees the folder."""
        with self._held:
            self._inbox.put(_Closing(time.monotonic() + patience))
            try:
                self._keeper.join()
            finally:  # After a Ctrl+C, a save under way must still end before the lock does.
                self._inbox.put(_Closing(0))
                self._keeper.join()
        if self._fault and not self._fault_told:
            self._warn(self._fault)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _begin(self, beginning: Beginning, rolling_back: bool) -> None:
        ready = self._inbox.get()
        if not isinstance(ready, Passed):
            raise SparringError(
                "The training process did not start. Check that torch is installed."
            )
        if ready.model is None:
            raise SparringError(ready.failure)
        #: Where the first weights came from.
        self.origin = beginning.origin
        self._saved = Saved(ready.model, beginning.progress)
        self.actor = Actor(ready.model, self.origin)
        self._rounds = self._rounds_ended = self.progress.rounds
        self._rng = np.random.default_rng([self.settings.seed, self._rounds])
        self._board = Board(self._store.folder / store.TENSORBOARD, self._rounds + 1)
        latest = self._store.folder / store.LATEST
        if rolling_back and latest.exists():
            self._warn(
                f"The weights from before the rollback are in {self._store.set_aside(latest)}."
            )
        if not latest.exists():
            self._store.save(self._saved)

    def _keep(self) -> None:
        """The thread that settles each round: it alone saves, logs and swaps the weights."""
        deadline = None
        try:
            while deadline is None or self._training:
                left = None if deadline is None else max(deadline - time.monotonic(), 0)
                try:
                    news = self._inbox.get(timeout=left)
                except queue.Empty:
                    self._settle(None)
                    break
                if isinstance(news, _Closing):
                    deadline = news.deadline
                elif isinstance(news, _Ended):
                    self._train(news)
                elif news is None:
                    raise SparringError("its process has ended")
                elif self._training and news.round == self._rounds:
                    self._settle(news)
        except Exception as error:
            cause = error if isinstance(error, SparringError) else one_line(error)
            self._fault = (
                f"Training has stopped: {cause}. The weights of round {self.progress.rounds} are "
                "saved. Start the bot again."
            )

    def _train(self, ended: _Ended) -> None:
        self._trainer.submit(Job(self._rounds + 1, self._saved.model, ended.experience))
        if self._training:
            # With yet another round waiting, the disk is behind, and this save would hold no news.
            self._settle(None, save=self._rounds_ended == self._rounds + 1)
        self._rounds += 1
        self._training = True
        self._figures = {f"round/{name}": float(value) for name, value in ended.figures.items()}

    def _settle(self, passed: Passed | None, save: bool = True) -> None:
        """Takes up the result of the last round's pass, or with None drops that pass."""
        self._training = False
        model, before = passed.model if passed else None, self.progress
        progress = replace(before, rounds=self._rounds)
        if model:
            progress, self._dropped_in_a_row = replace(progress, passes=before.passes + 1), 0
        else:
            progress = replace(progress, dropped_passes=before.dropped_passes + 1)
            self._report_drop(passed)
        saved = Saved(model or self._saved.model, progress)
        actor = Actor(model, self.origin) if model else self.actor
        trained = {**(passed.figures if passed else {}), "dropped_passes": progress.dropped_passes}
        self._figures |= {f"train/{name}": value for name, value in trained.items()}
        self._record(saved, save)
        self.actor, self._saved = actor, saved

    def _record(self, saved: Saved, save: bool) -> None:
        rounds = saved.progress.rounds
        self._checkpoint_due |= rounds % self.settings.checkpoint_every == 0
        try:
            if save and self._checkpoint_due:
                self._store.rotate(saved)
                self._checkpoint_due = False
            if save:
                self._store.save(saved)
            self._board.write(rounds, self._figures)
            self._failing_to_save = False
        except OSError as error:
            if not self._failing_to_save:
                self._warn(f"{error.strerror} The bot plays on, and tries again each round.")
            self._failing_to_save = True

    def _report_drop(self, passed: Passed | None) -> None:
        if passed:
            self._warn(f"Round {self._rounds}'s pass is dropped: {passed.failure}. Lower --lr.")
            return
        self._dropped_in_a_row += 1
        times, rest = divmod(self._dropped_in_a_row, STARVED_AFTER)
        if not rest and times.bit_count() == 1:
            self._warn(
                f"Training is starved: {self._dropped_in_a_row} passes in a row were dropped, as "
                "the next round ended first. Slow the server, free a core or lower --niceness."
            )
