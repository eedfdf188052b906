"""Trains a policy and its value on demonstrations, in a folder that it can carry on from."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor
from torch.optim.adamw import adamw

from envs import structs
from envs.batch import Batch
from envs.errors import SparringError
from envs.masks import forced_actions, sample_actions, split_mask
from envs.options import for_report
from envs.spec import unpack_masks
from envs.stored import MB, Damaged
from evaluation.display import Shown
from training.clock import Clock
from training.console import Console, show_time
from training.imitate.dataset import Dataset, Examples, count_decisions
from training.imitate.plan import LATEST, ClonePlan, CloneSettings, make_clone_plan
from training.imitate.shards import FORCED, Collection, read_index
from training.initial import check_same_spaces, spaces_as_text
from training.networks.extended import normalizer_of
from training.networks.gaussian import Gaussian
from training.networks.heads import Head
from training.networks.memory import FOLLOWS, MEMORY
from training.networks.settings import remembers
from training.ppo.acceleration import Runner
from training.ppo.descent import MOMENTS, AdamState
from training.ppo.device import flushing_denormals, naming_memory_setting, seeded_globally
from training.ppo.interface import TrainingError
from training.ppo.state import capture_policy, restore_policy, snapshot
from training.runs import checkpoints
from training.runs.checkpoints import ModelRecord, Spent
from training.runs.folder import RunFolder
from training.runs.locking import locked
from training.settings.schedules import WHOLE_RUN, Position, value_at
from training.settings.stored import store
from training.stopping import Stop
from training.trainer import START, Trainer

#: The env is opened only for its spaces, and for positions to check the export on.
SLOTS = 2
SECONDS_BETWEEN_SAVES = 60
#: Of random play, to see whether an env has forced moves.
PROBED_STEPS = 100
#: Held-out figures come from about this many decisions at most, the same ones each time.
MAX_EVALUATED = 100_000
#: In the latest checkpoint of a clone with memory: `Student.carried`.
CARRIED = "carried"
#: A continuous action's deviation is one number with far to go, so it learns this much faster.
SPREAD_PACE = 30
#: As a share of half the range. A narrower normal's gradient drowns the other losses, and PPO's
#: first steps from such a clone would undo it.
MIN_CLONED_DEVIATION = 0.1
#: The defaults of torch's AdamW.
ADAMW: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
ADAMW |= {"fused": True, "amsgrad": False, "maximize": False}


class BestRecord(ModelRecord):
    #: The held-out figures, unless it was saved before any were taken.
    held_out: dict[str, float | None]
    #: The decisions trained on and held out, and the digests of their folders.
    split: list[int]
    sources: list[str] | None = None


def clone(config: str | Path | None = None, **keywords: Any) -> dict[str, Any]:
    """Clones demonstrations into `save_dir`, or carries on with the clone that is there.

    The keywords are the flags of `python -m training.imitate clone`, and the result is its JSON.
    `config` is a training run's TOML file, from which the env, the network and the discount are
    taken. After one Ctrl+C or SIGTERM it saves and returns.
    """
    plan = make_clone_plan(config, keywords)
    unused: dict[str, Any] = {"opponent": None, "curriculum": None, "workers": 0}
    network_only = replace(plan.settings, n_envs=SLOTS, steps_per_update=SLOTS, **unused)
    with Trainer(network_only) as trainer, Clock() as clock:
        work = _Cloning(plan, trainer, clock)
        with locked(plan.folder, "clone", "--save-dir"), Stop() as stop:
            work.run(stop)
    return Shown(work.summary())


class _Cloning:
    """The count of decisions trained on fixes the position in the data, so a resume is exact."""

    def __init__(self, plan: ClonePlan, trainer: Trainer, clock: Clock) -> None:
        self._plan, self._own, self._trainer, self._clock = plan, plan.own, trainer, clock
        self._console, self._folder = Console(plan.settings.verbose), RunFolder(plan.folder)
        self._stored, self._changes = store(plan.settings), plan.changes
        gamma = value_at(plan.settings.gae_gamma, START)
        folders = [Collection(path) for path in self._own.demos]
        length = self._own.memory_length if remembers(plan.settings) else 0
        self._data = Dataset(folders, trainer.spec, gamma, self._own.held_out, length)
        self._sources = plan.manifest.sources
        self._rows = count_decisions(self._data.training)
        self._split = [self._rows, count_decisions(self._data.held_out)]
        self._steps, self._seconds = plan.spent.steps, plan.spent.seconds
        if self._finished and self._changes:
            raise SparringError(
                f"{plan.folder} is finished, so this change would have no effect: "
                f"{self._changes[0]}. Use a new save_dir, or give more --epochs to train on."
            )
        trainer.exporter.set_options(plan.settings.env_args)
        trainer.exporter.set_opponent(None)
        if length:
            _check_has_every_move(folders, trainer.batches[0])
        if plan.initial:
            trainer.start_from(plan.initial)
        trainer.accelerate()
        self._student = Student(trainer, self._own)
        self._best: BestRecord | None = None
        if plan.resumed:
            spaces = plan.resumed.record["spaces"]
            check_same_spaces(spaces, trainer.spec, f"{plan.folder} was trained with")
            restore_policy(self._student.policy, tensors := plan.resumed.read_tensors())
            self._student.carried = tensors.get(CARRIED)
            with contextlib.suppress(Damaged):
                best = self._folder.best
                self._best = structs.convert(checkpoints.verify(best), BestRecord, best)
        else:
            self._fit_scales()

    def _fit_scales(self) -> None:
        plan, network = self._plan, self._trainer.model.network
        returns = self._data.known_returns(self._data.training).astype(float)
        if plan.settings.standardize_returns and len(returns):
            self._student.policy.scale.settle(returns.mean(), returns.std())
        if (normalizer := normalizer_of(network)) and not plan.initial:
            for examples in self._sample_of(self._data.training):
                normalizer.observe(normalizer.measure(network.pack(examples.observations)))

    def _sample_of(self, pieces: np.ndarray) -> Iterator[Examples]:
        own, pieces = self._own, self._data.at_most(pieces, MAX_EVALUATED)
        return self._data.batches(pieces, own.batch_size, own.buffer_mb * MB, [0])

    def run(self, stop: Stop) -> None:
        console, path = self._console, self._plan.folder
        self._plan.write_manifest()
        for line in self._changes:
            console.say(f"Changed {line}")
        self._folder.metrics.cut_after(self._steps)
        parameters = sum(each.numel() for each in self._trainer.model.network.parameters())
        console.say(
            f"{'Resuming' if self._steps else 'Cloning into'} {path}: {self._rows:,} decisions, "
            f"{self._split[1]:,} held out, {parameters:,} parameters."
        )
        with console.showing_progress(self._position().percent):
            while not (stop.requested or self._finished):
                self._train_epoch(stop)
                self._save(evaluate=self._finished or not stop.requested)
        if self._finished and not self._best:  # best/ has been lost since the clone ended.
            self._folder.metrics.cut_after(self._steps - 1)
            self._save(evaluate=True)
        at = f"{self._steps / self._rows:.3g} epochs and {show_time(self._seconds)}"
        if self._finished:
            console.say(f"{path} is finished, at {at}. To extend it, give more --epochs.")
        else:
            console.say(f"Stopped {path} at {at}. Run it again to carry on.")

    def summary(self) -> dict[str, Any]:
        return {
            "env": for_report(self._plan.settings.env),
            "save_dir": str(self._plan.folder),
            "decisions": self._rows,
            "held_out_decisions": self._split[1],
            "epochs": self._steps / self._rows,
            "seconds": self._seconds,
            **(self._best.held_out if self._best else {}),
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
        last = saved_at = self._clock.seconds()
        for examples in batches:
            position = self._position()
            loss = self._student.learn(examples, value_at(own.lr, position), seed + self._steps)
            now = self._clock.seconds()
            self._steps, self._seconds = self._steps + len(examples), self._seconds + now - last
            text = f"epoch {self._steps / self._rows:.2f}  loss {loss:.3f}"
            self._console.show(self._position().percent, self._seconds, text)
            if stop.requested or self._finished:
                return
            if now - saved_at >= SECONDS_BETWEEN_SAVES:
                self._save(evaluate=False)
                saved_at = now
            last = now

    def _save(self, evaluate: bool) -> None:
        """`best/` has the least held-out loss or, until there is one, the newest weights."""
        policy, best = self._student.policy, self._folder.best
        spent, spaces = Spent(self._steps, self._seconds), spaces_as_text(self._trainer.spec)
        figures = self._evaluate() if evaluate else {}
        if (old := self._best) and old.held_out:
            is_same_games = old.split == self._split and old.sources in (None, self._sources)
            self._best = old if is_same_games else None
        if self._best is None and best.exists():
            self._console.say(
                f"The earlier best model is now in {self._folder.move_aside([best])}."
            )
        least = self._best and self._best.held_out.get("policy_loss")
        if least is None or (figures and figures["policy_loss"] <= least):
            self._best = BestRecord(
                spent, self._stored, spaces, figures, self._split, self._sources
            )
            self._write(best, self._best, snapshot(policy.state_dict()))
        self._folder.metrics.sync()
        latest = ModelRecord(spent, self._stored, spaces)
        carried = {} if self._student.carried is None else {CARRIED: self._student.carried}
        self._write(self._plan.folder / LATEST, latest, capture_policy(policy) | snapshot(carried))

    def _evaluate(self) -> dict[str, Any]:
        figures = self._student.evaluate(self._sample_of(self._data.held_out))
        row = {f"held_out/{name}": value for name, value in figures.items() if value is not None}
        epochs = self._steps / self._rows
        self._folder.metrics.append(
            {"steps": self._steps, "epochs": epochs, "seconds": self._seconds, **row}
        )
        shown = (f"{name} {value:.3g}" for name, value in figures.items() if value is not None)
        self._console.say(f"Held out at epoch {epochs:.3g}: {', '.join(shown)}.")
        return figures

    def _write(self, target: Path, record: ModelRecord, tensors: dict[str, torch.Tensor]) -> None:
        with checkpoints.writing(target, msgspec.to_builtins(record)) as draft:
            (draft / checkpoints.TENSORS).write_bytes(save(tensors))
            self._trainer.exporter.save(draft)


class Student:
    """Trains the network, the return scale and the optimiser that `trainer` would give to PPO."""

    def __init__(self, trainer: Trainer, settings: CloneSettings) -> None:
        self.policy, self._settings = trainer.model.policy, settings
        self._network, self._spec = trainer.model.network, trainer.spec
        self._device = trainer.device
        self._runner = Runner(self._network, self._spec, self._device, trainer.acceleration)
        self._max_grad_norm = trainer.settings.max_grad_norm
        self._parameters = list(self._network.parameters())
        self._gaussians = [each for each in self._network.modules() if isinstance(each, Gaussian)]
        spreads = [each.spread for each in self._gaussians]
        rest = [each for each in self._parameters if all(each is not own for own in spreads)]
        groups: list[dict[str, Any]] = [
            {
                "params": [each for each in rest if each.ndim > 1],
                "weight_decay": settings.weight_decay,
            },
            {"params": [each for each in rest if each.ndim <= 1], "weight_decay": 0},
            {"params": spreads, "weight_decay": 0, "pace": SPREAD_PACE},
        ]
        self.policy.adam = self._adam = AdamState(groups)
        #: With memory: [lane, size], as the last batch left it.
        self.carried: Tensor | None = None

    def learn(self, examples: Examples, lr: float, seed: int) -> float:
        """Makes one optimiser step, and returns the policy's loss."""
        if not self._network.training:
            self._network.train()
        with (
            naming_memory_setting(self._device, "cloning", "batch_size"),
            seeded_globally(self._device, seed),
            flushing_denormals(),
        ):
            head, values = self._forward(examples)
            policy_loss = self._losses(head, examples).mean()
            targets = self.policy.scale.to_values(examples.returns.to(self._device))
            errors = (values - targets.nan_to_num()) * ~targets.isnan()
            loss = policy_loss + self._settings.value_weight * errors.square().mean()
            for parameter in self._parameters:
                parameter.grad = None
            # A buffer's last batch may be short, and each decision must count the same.
            (loss * len(examples) / self._settings.batch_size).backward()
            norm = torch.nn.utils.clip_grad_norm_(self._parameters, self._max_grad_norm)
            if not (norm.isfinite() and loss.isfinite()):
                raise TrainingError("The clone's loss is not finite. Lower --lr, and run again.")
            self._step(lr)
        return float(policy_loss.detach())

    @torch.no_grad()
    def _step(self, lr: float) -> None:
        """AdamW as a function, since making its class loads torch's compiler."""
        for group in self._adam.param_groups:
            trained = [each for each in group["params"] if each.grad is not None]
            states = [self._adam.state[each] for each in trained]
            for parameter, state in zip(trained, states, strict=True):
                if not state:
                    state["step"] = torch.zeros((), device=parameter.device)
                    state |= {name: torch.zeros_like(parameter) for name in MOMENTS}
            means, squares, steps = ([each[name] for each in states] for name in (*MOMENTS, "step"))
            gradients, decay = [each.grad for each in trained], group["weight_decay"]
            rates: dict[str, Any] = {"lr": lr * group.get("pace", 1), "weight_decay": decay}
            adamw(trained, gradients, means, squares, [], steps, **rates, **ADAMW)
        for gaussian in self._gaussians:
            gaussian.widen_to(MIN_CLONED_DEVIATION)

    @torch.no_grad()
    def evaluate(self, batches: Iterable[Examples]) -> dict[str, float | None]:
        """Accuracies count only choices among several legal values. Value errors are in returns."""
        self._network.eval()
        carried, parts = self.carried, list(map(self._compare, batches))
        self.carried = carried
        free, same, losses, returns, errors, misses = map(np.concatenate, zip(*parts, strict=True))
        varies = len(returns) and returns.var() > np.finfo(np.float32).eps * _mean(returns**2)
        accuracies = {
            "accuracy": _mean(np.all(same[free.any(1)], axis=1)),
            "component_accuracy": _mean(same[free]),
        }
        return {
            **(accuracies if self._spec.components else {}),
            **({"continuous_rmse": _mean(misses**2) ** 0.5} if self._spec.reals else {}),
            "policy_loss": _mean(losses),
            "value_rmse": _mean(errors**2) ** 0.5 if len(errors) else None,
            "value_r2": 1 - _mean(errors**2) / float(returns.var()) if varies else None,
        }

    def _compare(self, examples: Examples) -> tuple[Any, ...]:
        """Which action components had a choice, which match, the losses, and the errors."""
        head, values = self._forward(examples)
        flat = unpack_masks(examples.masks.numpy(), self._spec.flat_mask_bits)
        count = len(self._spec.components)
        free = np.zeros((len(flat), count), np.bool_)
        for component, part in enumerate(split_mask(self._spec, flat)):
            free[:, component] = part.sum(1) > 1
        free &= examples.taught.numpy()[:, None]
        losses = self._losses(head, examples).cpu()[examples.taught]
        known = ~examples.returns.isnan()
        returns = examples.returns[known].double()
        errors = self.policy.scale.to_returns(values).cpu()[known] - returns
        misses = head.greedy().cpu() - examples.actions
        return free, misses[:, :count] == 0, losses.double(), returns, errors, misses[:, count:]

    def _losses(self, head: Head, examples: Examples) -> Tensor:
        log_probs = head.log_prob(examples.actions.to(self._device))
        return -log_probs.where(examples.taught.to(self._device), 0)

    def _forward(self, examples: Examples) -> tuple[Head, Tensor]:
        packed = self._network.pack(examples.observations)
        observations = {name: array.to(self._device) for name, array in packed.items()}
        follows = observations.get(FOLLOWS)
        if follows is not None and self.carried is not None:
            firsts = observations[MEMORY][:: follows.shape[1]]
            lanes = min(len(firsts), len(self.carried))
            firsts[:lanes] = self.carried[:lanes].to(self._device) * follows[:lanes, :1]
        head, values = self._runner.evaluate(observations, examples.masks.to(self._device))
        if follows is not None and head.memory is not None:
            self.carried = head.memory.detach()[follows.shape[1] - 1 :: follows.shape[1]]
        return head, values


def _check_has_every_move(folders: Iterable[Collection], batch: Batch) -> None:
    """A folder shows the forced moves after each decision, and not those before the first."""
    for folder in folders:
        skipped = (read_index(path).elapsed.max() > 1 for path in folder.shards())
        if not folder.read().settings.get(FORCED) and (any(skipped) or _forces_moves(batch)):
            raise SparringError(
                f"{folder.path} leaves out forced moves, and a policy that remembers sees those "
                "too. Collect again, with --forced."
            )


def _forces_moves(batch: Batch) -> bool:
    """Whether it does in some random play, from the episodes that it has under way."""
    spec, out, rng = batch.spec, batch.buffers, np.random.default_rng(0)
    for _ in range(PROBED_STEPS):
        masks = out.masks[out.acting]
        if forced_actions(spec, masks)[0].any():
            return True
        actions = np.zeros((batch.slots, 1, spec.action_width), spec.action_dtype)
        actions[out.acting] = sample_actions(
            spec, masks, rng.random((len(masks), spec.action_width))
        )
        batch.step(actions)
        batch.reset(out.ended)
    return False


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0
