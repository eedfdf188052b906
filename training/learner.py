"""`Learner` trains a policy on any masked env, in a run folder that can always be resumed."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.extras import require_extra
from envs.sources import Source, open_batch
from envs.spec import Spec
from evaluation.plots import plot_run
from harnesses.kinds import expand_home
from training import notices
from training.alphazero.settings import check_search
from training.console import Console
from training.identity import note_use
from training.opponents import check_opponents, eval_opponent
from training.progress import settings_at, stages_of
from training.run import Run
from training.settings.layers import (
    env_name,
    merge,
    read_given,
    stage_options,
)
from training.settings.schema import ALPHAZERO, Settings, read_settings
from training.settings.spaces import check_trainable
from training.shards.launch import Process, launched_early
from training.stopping import Stop

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from envs.agents.bots import Bot


class Learner:
    """Trains MaskablePPO or AlphaZero in a run folder, and resumes any run that is there.

    Making one checks the settings, the env and the folder, and writes nothing. Only `learn` holds
    the folder's lock, envs and workers, so there is nothing to close.

    Args:
        env: An env id, or a function that builds a Gymnasium env or vector env or a PettingZoo AEC
            or parallel env, or a vector env itself. Unset, the run's own, or else `slay/Combat-v2`.
        config: A TOML file of settings. Keywords win over it.
        **settings: Any field of `training.settings.schema.Settings`. docs/training.md lists them.

    Attributes:
        steps: The decisions that the run has trained on.
        model: Once `learn` has trained, the SB3 model as it left it.
    """

    def __init__(
        self, env: Source | None = None, *, config: str | Path | None = None, **settings: Any
    ) -> None:
        self._given = read_given(config, settings if env is None else {"env": env, **settings})
        self._stop = Stop()
        self.model: Any = None
        self._run = Run.open(self._given, Console(self._given.get("verbose", Settings.verbose)))
        self._spec = _check(self._run)
        self._run.suit(self._spec, self._given)
        note_use(self.settings, self._run.identity)

    @property
    def settings(self) -> Settings:
        """Every setting in force."""
        return self._run.settings

    @property
    def steps(self) -> int:
        return self._run.progress.steps

    @property
    def seconds(self) -> float:
        """The run's training time, over all its launches."""
        return self._run.progress.seconds

    @property
    def finished(self) -> bool:
        """Whether the run has reached its end, as against having been stopped."""
        return self._run.finished

    @property
    def stopped(self) -> bool:
        """Whether a signal, a callback or `stop` ended the last `learn`."""
        return self._stop.requested

    @property
    def env_args(self) -> dict[str, Any]:
        """The env's options in the stage that the run has reached."""
        return stage_options(self.settings, self._run.progress.stage)

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """The lines of `metrics.jsonl`: the figures of each update so far."""
        return self._run.metrics.read()

    def plot(self, *figures: str) -> Figure:
        """Charts of these keys of `metrics`. With none, the usual ones: what ranks runs first."""
        return plot_run(self.metrics, self._run.stored, figures)

    def __repr__(self) -> str:
        state = "finished" if self.finished else "unfinished"
        return f"<Learner of {env_name(self.settings.env)}: {self.steps:,} steps, {state}>"

    def learn(
        self, total_steps: int | str | None = None, *, duration: float | str | None = None
    ) -> Self:
        """Trains until the run has `total_steps` in all, or has trained for `duration` in all.

        With neither, the settings say how long. After one Ctrl+C or SIGTERM it saves and returns.
        """
        length = {"total_steps": total_steps, "duration": duration}
        asked = read_settings({name: value for name, value in length.items() if value is not None})
        self._given = merge(self._given, asked)
        self._stop = Stop()
        with self._stop:
            self._run = run = Run.open(self._given, self._run.console, self._run.identity)
            run.suit(self._spec, self._given)
            if ignored := run.ignored_changes():
                raise SparringError(
                    f"{run.path} is finished, so these changes would do nothing: "
                    f"{'; '.join(ignored)}. Use a new save_dir, or extend the run with a larger "
                    "--total-steps or --duration."
                )
            notices.announce_start(run, self._given)
            if run.will_train:
                with launched_early(run.settings, run.progress) as workers:
                    self._train(run, workers)
            notices.announce_end(run)
        return self

    def _train(self, run: Run, workers: list[Process]) -> None:
        from training import loop  # It loads torch.

        try:
            with loop.started(run, self._stop, workers) as trainer:
                if trainer:
                    # A second `learn` carries on in this folder, and does not roll back again.
                    self._given |= {"save_dir": str(run.path), "resume": True, "rollback": None}
                    self.model = trainer.model
                    loop.train(run, trainer, self._stop)
        finally:
            note_use(run.settings, run.identity)

    def stop(self) -> None:
        """Makes `learn` save and return, as Ctrl+C does. Any thread may call it."""
        self._stop.request()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Copies the newest checkpoint to the folder `path`, which thinning never touches."""
        return self._run.copy_newest_to(expand_home(path).resolve(), self._run.console.warn)

    @staticmethod
    def load_policy(
        path: str | os.PathLike[str], greedy: bool = False, *, seed: int | None = None
    ) -> Bot:
        """`bot(observation, mask=None)`, from a run's best model, a checkpoint, a save or a zip.

        It needs no torch, and executes nothing that it reads.
        """
        if not isinstance(path, str | os.PathLike):
            raise SparringError(f"{path!r} is not a path. Pass a run's folder, or a checkpoint's.")
        return load_agent(Path(path), greedy=greedy, seed=seed)


def _check_cluster(settings: Settings) -> None:
    if not settings.cluster:
        if settings.actors:
            raise SparringError("actors is for a cluster. Add --cluster, or leave it out.")
        return
    require_extra("ray", "ray", "A cluster")
    if settings.stock:
        raise SparringError("Stock MaskablePPO collects in one process. Leave out --cluster.")
    if settings.actors and settings.actors > settings.n_envs:
        raise SparringError(
            f"{settings.actors} actors cannot share n_envs={settings.n_envs}, since each needs an "
            "env. Raise --num-envs, or lower --actors."
        )


def _check(run: Run) -> Spec:
    """Finds now what would otherwise stop the run later: a bad option in its last stage, say."""
    settings, first = run.settings, None
    for name in ("ppo_barrier_coef", "ppo_kl_coef"):
        if settings.stock and getattr(settings, name):
            raise SparringError(f"Stock MaskablePPO has no {name}. Leave out one of the two.")
    for stage in range(len(stages_of(settings))):
        options = stage_options(settings, stage)
        with open_batch(
            settings.env,
            1,
            opponent=eval_opponent(settings),
            options=options,
            keeps_game=bool(settings.wraps),
        ) as batch:
            if settings.wraps not in (None, batch.spec.wraps and batch.spec.wraps.env_id):
                raise SparringError(
                    f"The run has the network of {settings.wraps}, but {env_name(settings.env)} is "
                    "not that env with its spaces unchanged. Undo that change, or start a new run."
                )
            run.check_spaces(batch.spec)
            check_trainable(settings, batch.spec)
            if settings.algorithm == ALPHAZERO:
                check_search(batch, settings_at(settings, run.position))
        first = first or batch.spec
        for name in ("observation_space", "action_space", "depends_on"):
            if (was := getattr(first, name)) != (now := getattr(batch.spec, name)):
                raise SparringError(
                    f"The curriculum starts with {name}={was}, but stage {stage + 1} has {now}. "
                    "One network cannot play both: keep the spaces the same."
                )
    check_opponents(settings)
    _check_cluster(settings)
    if settings.log_to_wandb:
        require_extra("wandb", "wandb", "log_to_wandb")
    if settings.device not in ("auto", "cpu"):
        from training.ppo.device import resolve_device

        resolve_device(settings.device)
    if settings.require_gate:
        from training.gate import require_gate

        require_gate(settings.require_gate, settings)
    return batch.spec
