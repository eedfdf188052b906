"""Trains a policy and its value on demonstrations, in a folder that it can carry on from."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from time import monotonic as clock
from typing import Any

import torch
from safetensors.torch import save

from envs.stored import MB, Damaged, expect
from evaluation.display import Shown
from training.console import Console, show_time
from training.imitate.dataset import Dataset, Examples, count_decisions
from training.imitate.plan import LATEST, ClonePlan, make_clone_plan
from training.imitate.shards import Collection
from training.imitate.student import Student
from training.initial import check_same_spaces, spaces_as_text
from training.ppo.state import capture_policy, restore_policy, snapshot
from training.runs import checkpoints
from training.runs.folder import RunFolder
from training.runs.locking import locked
from training.settings.schedules import WHOLE_RUN, Position, value_at
from training.settings.stored import store
from training.stopping import Stop
from training.trainer import Trainer

#: The env is opened only for its spaces, and for positions to check the export on.
SLOTS = 2
SECONDS_BETWEEN_SAVES = 60
#: Held-out figures come from about this many decisions at most, the same ones each time.
MAX_EXAMINED = 100_000


def clone(config: str | Path | None = None, **keywords: Any) -> dict[str, Any]:
    """Clones demonstrations into `save_dir`, or carries on with the clone that is there.

    The keywords are the flags of `python -m training.imitate clone`, and the result is its JSON.
    `config` is a training run's TOML file, from which the env, the network and the discount are
    taken. After one Ctrl+C or SIGTERM it saves and returns.
    """
    plan = make_clone_plan(config, keywords)
    settings = plan.settings
    network_only = replace(
        settings, n_envs=SLOTS, steps_per_update=SLOTS, opponent=None, curriculum=None, workers=0
    )
    with Trainer(network_only) as trainer:
        work = _Cloning(plan, trainer)
        with locked(plan.folder, "clone", "--save-dir"), Stop() as stop:
            plan.write()
            work.run(stop)
    return Shown(work.summary())


class _Cloning:
    """The count of decisions trained on is the whole position in the data, so a resume is exact."""

    def __init__(self, plan: ClonePlan, trainer: Trainer) -> None:
        self._plan, self._own, self._trainer = plan, plan.own, trainer
        self._console, self._folder = Console(plan.settings.verbose), RunFolder(plan.folder)
        gamma = value_at(plan.settings.gae_gamma, Position(0, 0, 0))
        folders = [Collection(path) for path in self._own.demos]
        self._data = Dataset(folders, trainer.spec, gamma, self._own.held_out)
        self._rows = count_decisions(self._data.training)
        self._steps, self._seconds = 0, 0.0
        self._exporter = trainer.exporter
        self._exporter.set_options(plan.settings.env_args)
        if plan.initial:
            trainer.start_from(plan.initial)
        trainer.accelerate()
        self._student = Student(trainer, self._own)
        policy = self._student.policy
        if plan.resumed:
            record = plan.resumed.record
            check_same_spaces(record["spaces"], trainer.spec, f"{plan.folder} was trained with")
            restore_policy(policy, plan.resumed.read_tensors())
            self._steps, self._seconds = record["progress"]["steps"], record["progress"]["seconds"]
        elif plan.settings.standardize_returns:
            returns = self._data.known_returns(self._data.training).astype(float)
            if len(returns):
                policy.scale.settle(returns.mean(), returns.std())
        self._best: Mapping[str, Any] = {}
        with contextlib.suppress(Damaged):
            if plan.resumed:
                best = checkpoints.verify(self._folder.best)
                expect(best, {"held_out": dict}, self._folder.best)
                if best["held_out"]:
                    expect(best, {"held_out": {"policy_loss": float}}, self._folder.best)
                self._best = best

    def run(self, stop: Stop) -> None:
        console, path = self._console, self._plan.folder
        self._folder.metrics.cut_after(self._steps)
        parameters = sum(each.numel() for each in self._trainer.model.network.parameters())
        console.say(
            f"{'Resuming' if self._steps else 'Cloning into'} {path}: {self._rows:,} decisions, "
            f"{count_decisions(self._data.held_out):,} held out, {parameters:,} parameters."
        )
        with console.showing_progress(self._position().percent):
            while not (stop.requested or self._finished):
                self._train_epoch(stop)
                self._save(examine=self._finished or not stop.requested)
        if self._finished and not self._best:  # best/ has been lost since the clone ended.
            self._folder.metrics.cut_after(self._steps - 1)
            self._save(examine=True)
        at = f"{self._steps / self._rows:.3g} epochs and {show_time(self._seconds)}"
        if self._finished:
            console.say(f"{path} is finished, at {at}. To extend it, give more --epochs.")
        else:
            console.say(f"Stopped {path} at {at}. Run it again to carry on.")

    def summary(self) -> dict[str, Any]:
        return {
            "env": store(self._plan.settings)["env"],
            "save_dir": str(self._plan.folder),
            "decisions": self._rows,
            "held_out_decisions": count_decisions(self._data.held_out),
            "epochs": self._steps / self._rows,
            "seconds": self._seconds,
            **self._best.get("held_out", {}),
            "finished": self._finished,
        }

    @property
    def _finished(self) -> bool:
        return self._position().percent >= WHOLE_RUN

    def _position(self) -> Position:
        own = self._own
        spent = ((self._steps / self._rows, own.epochs), (self._seconds, own.duration))
        share = max(amount / limit for amount, limit in spent if limit)
        return Position(self._steps, self._seconds, WHOLE_RUN * min(share, 1.0))

    def _train_epoch(self, stop: Stop) -> None:
        own, seed = self._own, self._plan.settings.seed
        epoch, done = divmod(self._steps, self._rows)
        batches = self._data.batches(
            self._data.training, own.batch_size, own.buffer_mb * MB, [seed, epoch], done
        )
        last = saved_at = clock()
        for examples in batches:
            position = self._position()
            loss = self._student.learn(examples, value_at(own.lr, position), seed + self._steps)
            now = clock()
            self._steps, self._seconds = self._steps + len(examples), self._seconds + now - last
            text = f"epoch {self._steps / self._rows:.2f}  loss {loss:.3f}"
            self._console.show(self._position().percent, self._seconds, text)
            if stop.requested or self._finished:
                return
            if now - saved_at >= SECONDS_BETWEEN_SAVES:
                self._save(examine=False)
                saved_at = now
            last = now

    def _held_out_batches(self) -> Iterator[Examples]:
        pieces, own = self._data.held_out, self._own
        every = -(-count_decisions(pieces) // MAX_EXAMINED)
        return self._data.batches(pieces[::every], own.batch_size, own.buffer_mb * MB, [0])

    def _save(self, examine: bool) -> None:
        """`best/` has the least held-out loss or, until there is one, the newest weights."""
        policy, split = self._student.policy, [self._rows, count_decisions(self._data.held_out)]
        record: dict[str, Any] = {
            "progress": {"steps": self._steps, "seconds": self._seconds},
            "settings": store(self._plan.settings),
            "spaces": spaces_as_text(self._trainer.spec),
        }
        # A loss on other held-out games is no rival.
        rival = self._best.get("held_out") if self._best.get("split") == split else None
        figures = self._examine() if examine else {}
        if not rival or (figures and figures["policy_loss"] <= rival["policy_loss"]):
            self._best = record | {"held_out": figures, "split": split}
            self._write(self._folder.best, self._best, snapshot(policy.state_dict()))
        self._folder.metrics.sync()
        self._write(self._plan.folder / LATEST, record, capture_policy(policy))

    def _examine(self) -> dict[str, Any]:
        figures = self._student.examine(self._held_out_batches())
        row = {f"held_out/{name}": value for name, value in figures.items() if value is not None}
        epochs = self._steps / self._rows
        self._folder.metrics.append(
            {"steps": self._steps, "epochs": epochs, "seconds": self._seconds, **row}
        )
        shown = (f"{name} {value:.3g}" for name, value in figures.items() if value is not None)
        self._console.say(f"Held out at epoch {epochs:.3g}: {', '.join(shown)}.")
        return figures

    def _write(
        self, target: Path, record: Mapping[str, Any], tensors: dict[str, torch.Tensor]
    ) -> None:
        with checkpoints.writing(target, record) as draft:
            (draft / checkpoints.TENSORS).write_bytes(save(tensors))
            self._exporter.save(draft)
