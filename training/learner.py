"""The front door: train a policy on any masked env, and never lose the run."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.extras import require_extra
from envs.paths import expand_home
from envs.sources import Source, open_batch
from training.console import Console, show_time
from training.curves import plot_curves
from training.initial import check_same_spaces, spaces_as_text
from training.opponents import check_opponents, eval_opponent
from training.plan import Plan, make_plan
from training.progress import stages_of
from training.runs import checkpoints
from training.settings.layers import env_name, merge, read_given, stage_options
from training.settings.schema import Settings, read_settings
from training.stopping import Stop

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from envs.agents.bots import Bot


class Learner:
    """Trains MaskablePPO in a run folder, which it carries on from if it already holds a run.

    Making one checks the settings, the env and the folder, and writes nothing. Only `learn` holds
    the folder's lock, envs and workers, so there is nothing to close.

    Args:
        env: An env id, or a function that builds a Gymnasium env or a PettingZoo AEC or parallel
            env. Unset, the run's own, or else `slay/Combat-v2`.
        config: A TOML file of settings. Keywords win over it.
        **settings: Any field of `training.settings.schema.Settings`. docs/training.md lists them.

    Attributes:
        settings: Every setting in force.
        steps: The decisions that the run has trained on.
        model: Once `learn` has trained, the SB3 model as it left it.
    """

    def __init__(
        self, env: Source | None = None, *, config: str | Path | None = None, **settings: Any
    ) -> None:
        self._given = read_given(config, settings if env is None else {"env": env, **settings})
        self._console = Console(self._given.get("verbose", Settings.verbose))
        self._stop = Stop()
        self.model: Any = None
        self._adopt(make_plan(self._given, self._console))
        _check(self._plan)

    def _adopt(self, plan: Plan) -> None:
        self._plan, self.settings, self._progress = plan, plan.settings, plan.progress

    @property
    def steps(self) -> int:
        return self._progress.steps

    @property
    def seconds(self) -> float:
        """The run's training time, over all its launches."""
        return self._progress.seconds

    @property
    def finished(self) -> bool:
        """Whether the run has reached its end, as against having been stopped."""
        return self._progress.is_finished(self.settings)

    @property
    def stopped(self) -> bool:
        """Whether a signal, a callback or `stop` ended the last `learn`."""
        return self._stop.requested

    @property
    def env_args(self) -> dict[str, Any]:
        """The env's options in the stage that the run has reached."""
        return stage_options(self.settings, self._progress.stage)

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """The lines of `metrics.jsonl`: the figures of each update so far."""
        return self._plan.folder.metrics.read()

    def plot(self, *figures: str) -> Figure:
        """Charts of these keys of `metrics`. With none: the win rate, return and entropy."""
        return plot_curves(self.metrics, figures)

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
            self._adopt(make_plan(self._given, self._console))
            if not self.finished or self.settings.rollback:
                self._launch()
            self._console.say(self._ending())
        return self

    def _launch(self) -> None:
        from training.launch import open_launch

        with open_launch(self._plan, self._stop, self._console) as launch:
            if launch is None:
                return
            # These were about the folder as it was found. From now on the run is this learner's.
            self._given |= {"resume": True, "rollback": None}
            try:
                launch.run()
            finally:
                self._progress, self.model = launch.progress, launch.model
            self._given["init_from"] = None

    def _ending(self) -> str:
        run = self.settings.save_dir
        at = f"{self.steps:,} steps and {show_time(self.seconds)}"
        if not self.finished:
            return f"Stopped {run} at {at}. Run it again to carry on."
        if self._progress.reached_target(self.settings):
            return (
                f"{run} reached its target win rate at {at}. To extend it, raise "
                "--target-win-rate, or give --on-graduation continue."
            )
        return (
            f"{run} is finished, at {at}. To extend it, give a larger --total-steps or --duration: "
            "each is the run's total."
        )

    def stop(self) -> None:
        """Makes `learn` save and return, as Ctrl+C does. Any thread may call it."""
        self._stop.request()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Copies the newest checkpoint to the folder `path`, which thinning never touches."""
        target = expand_home(path).resolve()
        folder = self._plan.folder
        newest = folder.find_checkpoint(self._console.warn)
        if newest is None:
            raise SparringError(f"{folder.path} has no checkpoint to save yet. Call learn first.")
        folder.check_free_for_saving(target)
        record = {key: value for key, value in newest.record.items() if key != "files"}
        with checkpoints.writing(target, record) as draft:
            for name in newest.record["files"]:
                shutil.copyfile(newest.path / name, draft / name)
        return target

    @staticmethod
    def load_policy(
        path: str | os.PathLike[str], greedy: bool = False, *, seed: int | None = None
    ) -> Bot:
        """`bot(observation, mask=None)`, from a run's best model, a checkpoint or a saved folder.

        It needs no torch, and executes nothing that it reads.
        """
        if not isinstance(path, str | os.PathLike):
            raise SparringError(f"{path!r} is not a path. Pass a run's folder, or a checkpoint's.")
        if Path(path).suffix.lower() == ".zip" and not expand_home(path).is_dir():
            raise SparringError(
                f"{path} is a pickle, which can run code. Pass its run's folder, or if you trust "
                "it, use evaluation.load_agent."
            )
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


def _check(plan: Plan) -> None:
    """Finds now what would otherwise stop the run later: a bad option in its last stage, say."""
    settings, first = plan.settings, None
    for stage in range(len(stages_of(settings))):
        options = stage_options(settings, stage)
        with open_batch(
            settings.env, 1, opponent=eval_opponent(settings), options=options
        ) as batch:
            plan.check_spaces(batch.spec)
            first = first or spaces_as_text(batch.spec)
            check_same_spaces(first, batch.spec, f"Before stage {stage + 1}, the curriculum has")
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
