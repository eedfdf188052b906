"""A policy that keeps playing while it learns from its last round."""

from __future__ import annotations

import contextlib
import math
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from envs.agents.exported import ExportedPolicy, describe_spaces
from envs.agents.loading import load_agent
from envs.agents.policies import ExportBot
from envs.agents.runtime import MEMORY_FIELD
from envs.errors import SparringError, one_line
from envs.masks import choose_actions, component_scores
from envs.registry import check_version
from envs.spec import Spec
from envs.stored import Damaged
from harnesses.kinds import expand_home
from training.rounds import store
from training.rounds.process import Experience, Job, Model, Result, Start, TrainerProcess
from training.rounds.settings import RoundSettings
from training.rounds.store import Board, Progress, Saved, Store
from training.runs.atomic import standing
from training.runs.folder import RunFolder
from training.runs.locking import locked

Observation = Mapping[str, np.ndarray]

#: This many dropped passes in a row get a warning, as does each doubling of them.
STARVED_AFTER = 3
LAST_PASS_SECONDS = 30.0


def warn_on_stderr(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


@dataclass(slots=True)
class _Decision:
    observation: Observation
    mask: np.ndarray
    action: np.ndarray
    log_prob: float
    value: float
    reward: float = 0.0


class RoundLearner:
    """Call `act`, `pay` and `end_round` from one thread. None of them waits for training or a disk.

    A round is saved before it is trained on, and weights before they are acted on. So after a
    kill, the next learner on the folder finishes the pass that was under way.

    Args:
        spec: One seat's spaces.
        folder: Where the weights and logs go. One learner holds it at a time.
        env_id: One of our ids, for its game's network and its `pretrained` policy.
        init_from: The weights to start from if the folder has none: `pretrained`, or a path.
        rollback: The number of a checkpoint to start from, in place of `latest/`.
        trainer: Starts what runs the passes.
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
        trainer: Callable[[Start], TrainerProcess] = TrainerProcess,
    ) -> None:
        if spec.reals:
            raise SparringError(
                "The round learner takes only discrete actions. Give it a few values of each "
                "continuous one, or train on an env with Learner."
            )
        self.settings = settings = settings or RoundSettings()
        self._store, self._warn = Store(expand_home(folder), warn), warn
        # A decision's return depends only on later ones, so a long round can lose its first.
        self._decisions: deque[_Decision] = deque(maxlen=settings.kept_decisions)
        self._memory: np.ndarray | None = None
        self._decided = self._rounds_ended = self._dropped_in_a_row = 0
        self._failing_to_save = self._checkpoint_due = self._fault_raised = False
        #: Why training has stopped, if it has.
        self._fault: str | None = None
        #: When `close` gives up on the pass under way.
        self._deadline = math.inf
        if RunFolder(self._store.folder).holds_run():  # Our log would hide the run's curves.
            raise SparringError(
                f"{folder} holds a training run. To start from it, pass it as --init-from, with "
                "another --save-dir."
            )
        with contextlib.ExitStack() as stack:
            stack.enter_context(locked(self._store.folder, "bot", "--save-dir"))
            found = (
                self._store.load() if rollback is None else self._store.load_checkpoint(rollback)
            )
            #: Where the first weights came from.
            self.origin = str(found[1]) if found else init_from or "random weights"
            model = found[0].model if found else None
            if model:
                _check_fit(model, self.origin, spec, env_id)
            elif init_from is not None:
                model = initial_model(init_from, spec, env_id)
            self._trainer = trainer(Start(spec, env_id, settings, model, self.origin))
            stack.callback(self._trainer.close)
            first = self._trainer.first_model()
            new = Saved(first, Progress(0, 0, 0), from_scratch=init_from is None)
            self._begin(replace(found[0], model=first) if found else new, rollback is not None)
            self._held = stack.pop_all()
        #: Its one thread does all the training, saving and logging, a round at a time.
        self._background = ThreadPoolExecutor(1)

    @property
    def progress(self) -> Progress:
        """The rounds whose passes are done or dropped, earlier launches included."""
        return self._saved.progress

    def act(self, observation: Observation, mask: np.ndarray) -> np.ndarray:
        """Samples and records an action, for fields by `Spec.fields` and a packed mask."""
        self._raise_fault()
        policy = self.policy  # Read once, since a new one may take its place at any moment.
        spec, seen = policy.spec, {name: np.array([observation[name]]) for name in observation}
        scores, values, *_ = step = policy.step(seen, mask[None], self._memory)
        if self._memory is not None:
            seen[MEMORY_FIELD], self._memory = self._memory, step.memory
        actions = choose_actions(spec, scores, self._rng.random((1, len(spec.components))))
        log_prob = 0.0
        for component, chosen in enumerate(actions[0]):
            logits = component_scores(spec, scores, component, actions)[0]
            log_prob += logits[chosen] - np.logaddexp.reduce(logits)
        action, value = actions[0].astype(np.int64), _to_return(policy, values[0])
        self._decisions.append(_Decision(seen, mask.copy(), action.copy(), log_prob, value))
        self._decided += 1
        return action

    def pay(self, reward: float) -> None:
        """Credits the last decision."""
        if self._decisions:
            self._decisions[-1].reward += reward

    def end_round(
        self, figures: Mapping[str, float] | None = None, cut_short_at: Observation | None = None
    ) -> None:
        """Starts the round's pass, and clears the policy's memory.

        An interrupted round gives its last state as `cut_short_at`.
        """
        if not (kept := self._decisions):
            return
        policy, last_value = self.policy, 0.0
        if cut_short_at is not None:
            seen = {name: np.array([cut_short_at[name]]) for name in cut_short_at}
            last_value = _to_return(
                policy, policy.step(seen, kept[-1].mask[None], self._memory).values[0]
            )
        types = {name: box.dtype for name, box in policy.spec.fields.items()}
        types |= {MEMORY_FIELD: np.dtype(np.float32)} if policy.memory_size else {}
        own = {"decisions": self._decided, "interrupted": cut_short_at is not None}
        experience = Experience(
            {
                name: np.concatenate([each.observation[name] for each in kept]).astype(dtype)
                for name, dtype in types.items()
            },
            np.array([each.mask for each in kept]),
            np.array([each.action for each in kept]),
            np.array([each.log_prob for each in kept], np.float32),
            np.array([each.reward for each in kept], np.float32),
            np.array([*(each.value for each in kept), last_value], np.float32),
            {name: float(value) for name, value in {**(figures or {}), **own}.items()},
        )
        kept.clear()
        self._forget()
        self._decided, self._rounds_ended = 0, self._rounds_ended + 1
        self._background.submit(self._train_unless_stopped, self._rounds_ended, experience)

    def close(self, patience: float = LAST_PASS_SECONDS) -> None:
        """Gives the pass under way `patience` seconds to finish, and frees the folder."""
        with self._held:
            try:
                self._deadline = time.monotonic() + patience
                self._background.shutdown()
            finally:  # After a Ctrl+C, a save under way must still end before the lock does.
                self._deadline = -math.inf
                self._background.shutdown()
        if not self._fault_raised:
            self._raise_fault()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _forget(self) -> None:
        size = self.policy.memory_size
        self._memory = np.zeros((1, size), np.float32) if size else None

    def _raise_fault(self) -> None:
        if self._fault:
            self._fault_raised = True
            raise SparringError(self._fault)

    def _begin(self, saved: Saved, rolling_back: bool) -> None:
        self._saved, progress = saved, saved.progress
        #: What `act` plays.
        self.policy = ExportedPolicy(self._saved.model.export, self.origin)
        self._forget()
        self._rounds_ended = progress.rounds
        self._board = Board(self._store.folder / store.TENSORBOARD, progress.rounds + 1)
        latest = self._store.folder / store.LATEST
        if rolling_back and latest.exists():
            kept = self._store.set_aside(latest)
            self._warn(f"The weights from before the rollback are in {kept}.")
        if not latest.exists():
            self._store.drop_pending()  # First, since other weights played it.
            self._store.save(self._saved)
        elif pending := self._store.load_pending(progress.rounds):
            self._rounds_ended += 1
            self._train(self._rounds_ended, pending)
        self._rng = np.random.default_rng([self.settings.seed, self._rounds_ended])

    def _train_unless_stopped(self, number: int, experience: Experience) -> None:
        try:
            if not self._fault:
                self._train(number, experience)
        except Exception as error:
            cause = error if isinstance(error, SparringError) else f"{one_line(error)}."
            self._fault = (
                f"Training has stopped. {cause} The weights of round {self.progress.rounds} are "
                "saved. Start the bot again."
            )

    def _train(self, number: int, experience: Experience) -> None:
        """Runs a round's pass, or drops it as soon as a newer round has ended."""

        def stale() -> bool:
            return self._rounds_ended > number or time.monotonic() >= self._deadline

        with contextlib.suppress(OSError):  # Saving the pass will fail too, and warn.
            self._store.save_pending(number, experience)
        result = self._trainer.run(Job(number, self._saved.model, experience), stale)
        model, before = result.model if result else None, self.progress
        if model:
            progress = Progress(number, before.passes + 1, before.dropped_passes)
            saved = replace(self._saved, model=model, progress=progress)
            policy, self._dropped_in_a_row = ExportedPolicy(model.export, self.origin), 0
        else:
            progress = Progress(number, before.passes, before.dropped_passes + 1)
            saved, policy = replace(self._saved, progress=progress), self.policy
            self._report_drop(number, result)
        trained = result.figures if result else {}
        figures = {f"round/{name}": float(value) for name, value in experience.figures.items()}
        figures |= {f"train/{name}": value for name, value in trained.items()}
        figures["train/dropped_passes"] = saved.progress.dropped_passes
        # With two rounds waiting the disk is behind, so only new weights are worth a save.
        self._record(saved, figures, save=bool(model) or self._rounds_ended <= number + 1)
        self.policy, self._saved = policy, saved

    def _record(self, saved: Saved, figures: Mapping[str, float], save: bool) -> None:
        rounds = saved.progress.rounds
        self._checkpoint_due |= rounds % self.settings.checkpoint_every == 0
        try:
            if save and self._checkpoint_due:
                self._store.rotate(saved)
                self._checkpoint_due = False
            if save:
                self._store.save(saved)
            self._board.write(rounds, figures)
            self._failing_to_save = False
        except OSError as error:
            if not self._failing_to_save:
                self._warn(f"{error.strerror} The bot plays on, and tries again each round.")
            self._failing_to_save = True

    def _report_drop(self, number: int, result: Result | None) -> None:
        if result:
            cause = "its loss or gradient was not finite"
            self._warn(f"Round {number}'s pass is dropped: {cause}. Lower --lr.")
            return
        self._dropped_in_a_row += 1
        times, rest = divmod(self._dropped_in_a_row, STARVED_AFTER)
        if not rest and times.bit_count() == 1:
            self._warn(
                f"Training is starved: {self._dropped_in_a_row} passes in a row were dropped, as "
                "the next round ended first. Slow the server, free a core or lower --niceness."
            )


def _to_return(policy: ExportedPolicy, value: float) -> float:
    scale = policy.meta["returns"]
    return float(value) * scale["deviation"] + scale["mean"]


def _check_fit(model: Model, origin: str, spec: Spec, env_id: str | None) -> None:
    policy = ExportedPolicy(model.export, origin)
    check_version(origin, policy.meta["env_id"], env_id)
    theirs = policy.spec
    spec.check_variant(origin, theirs)
    if describe_spaces(theirs) != describe_spaces(spec):
        raise SparringError(
            f"{origin} holds weights for {theirs.describe()}, but this game has "
            f"{spec.describe()}. Use weights of this game, or a new folder."
        )


def initial_model(name: str, spec: Spec, env_id: str | None) -> Model:
    """`name` is `pretrained`, a run, a checkpoint, an export, or another learner's folder."""
    path = expand_home(name)
    folders = (path, standing(path / store.LATEST)) if name else ()
    if folder := next((each for each in folders if (each / store.MANIFEST).exists()), None):
        try:
            model = Model(store.read(folder).model.export, {})
        except Damaged as damage:
            raise SparringError(f"{damage}. Start from other weights.") from None
    else:
        bot = None if path.suffix.lower() == ".zip" else load_agent(name, env=env_id)
        if not isinstance(bot, ExportBot):
            raise SparringError(
                f"{name} has no weights to start from. Use pretrained, a run or an export."
            )
        model = Model(dict(bot.policy.files), {})
    _check_fit(model, name, spec, env_id)
    return model
