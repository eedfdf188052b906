"""`Learner` trains a policy on any masked env, in a run folder that can always be resumed."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import cloudpickle

from envs.agents.loading import load_agent
from envs.errors import SparringError
from envs.extras import require_extra
from envs.registry import is_native
from envs.sources import Source, open_batch
from envs.spec import Spec
from evaluation.comparing.comparison import compare_runs
from evaluation.comparing.result import RunComparison
from evaluation.plots import check_figures, plot_run
from evaluation.runs import SEED
from harnesses.kinds import expand_home
from training import notices
from training.alphazero.settings import check_search
from training.console import Console
from training.identity import Identity, note_use
from training.opponents import check_opponents, eval_opponent
from training.ppo.interface import TrainingError
from training.progress import settings_at, stages_of
from training.run import Run
from training.runs.atomic import naming_failures
from training.runs.folder import RunFolder
from training.seeds.plan import (
    chosen_seeds,
    following,
    given_to,
    has_seeds,
    leading_seed,
    share_cores,
)
from training.seeds.workers import train_side_by_side
from training.settings.layers import (
    env_name,
    merge,
    read_given,
    save_dir_for,
    stage_options,
)
from training.settings.schema import ALPHAZERO, Settings, read_settings
from training.settings.spaces import check_trainable
from training.shards.launch import Process, launched_early
from training.shards.plan import has_users_code
from training.stopping import Stop
from training.watching.live import LivePage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from envs.agents.bots import Bot


class Learner:
    """Trains MaskablePPO or AlphaZero in a run folder, and resumes any run that is there.

    Making one checks the settings, the env and the folder, and writes nothing. Only `learn` holds
    the folder's lock, envs and workers, so there is nothing to close. With `seeds`, or a
    `save_dir` that holds seeds, it is a `Seeds`.

    Args:
        env: An env id, or a function that builds a Gymnasium env or vector env or a PettingZoo AEC
            or parallel env, or a vector env itself. Unset, the run's own, or else `slay/Combat-v2`.
        config: A TOML file of settings. Keywords win over it.
        **settings: Any field of `training.settings.schema.Settings`. docs/training.md lists them.

    Attributes:
        steps: The decisions that the run has trained on.
        model: Once `learn` has trained, the SB3 model as it left it.
    """

    def __new__(
        cls, env: Source | None = None, *, config: str | Path | None = None, **settings: Any
    ) -> Any:
        is_several = cls is Learner and has_seeds(_read(env, config, settings))
        return super().__new__(Seeds if is_several else cls)

    def __init__(
        self, env: Source | None = None, *, config: str | Path | None = None, **settings: Any
    ) -> None:
        given = _read(env, config, settings)
        self._open(given, Console(given.get("verbose", Settings.verbose)))

    def _open(
        self, given: dict[str, Any], console: Console, earlier: Identity | None = None
    ) -> None:
        self._given, self._stop = given, Stop()
        self.model: Any = None
        self._run = Run.open(given, console, earlier)
        self._spec = _check(self._run)
        self._run.suit(self._spec, given)
        note_use(self.settings, self._run.identity)

    def __fspath__(self) -> str:
        """It stands for its folder wherever a path is taken."""
        return str(self.settings.save_dir)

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
            self._reopen()
            self._carry_on(self._run.console, self._stop)
        return self

    def _reopen(self) -> None:
        """Reads the folder as it is now, and checks what is asked of it."""
        self._run = run = Run.open(self._given, self._run.console, self._run.identity)
        run.suit(self._spec, self._given)
        if ignored := run.ignored_changes():
            raise SparringError(
                f"{run.path} is finished, so these changes would do nothing: "
                f"{'; '.join(ignored)}. Use a new save_dir, or extend the run with a larger "
                "--total-steps or --duration."
            )

    def _carry_on(self, console: Console, stop: Stop) -> None:
        run = self._run
        run.console, self._stop = console, stop
        notices.announce_start(run, self._given)
        if run.will_train:
            with launched_early(run.settings, run.progress) as workers:
                self._train(run, workers)
        notices.announce_end(run)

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


class Seeds(Learner):
    """The same run with several seeds. `steps` and `seconds` are their sums.

    Attributes:
        runs: A `Learner` for each seed.
        shares_code: Whether the user's env and opponent may be imported in other processes, so
            that seeds train side by side as they do on our envs.
    """

    runs: list[Learner]
    shares_code = False

    def _open(
        self, given: dict[str, Any], console: Console, earlier: Identity | None = None
    ) -> None:
        self._given, self._stop, self.model, self._console = given, Stop(), None, console
        #: With no `save_dir`: the run by which the folder was found, and what was asked of it.
        self._found: tuple[Run, dict[str, Any]] | None = None
        if not given.get("save_dir"):
            first = Run.open(given, console)
            self._found, earlier = (first, given), first.identity
            self._given = {"seed": first.settings.seed, **given, "save_dir": str(first.path.parent)}
        self._folder = save_dir_for(self._given)
        self._open_runs(earlier)

    def _open_runs(self, earlier: Identity | None) -> None:
        def opened(seed: int, given: Mapping[str, Any]) -> Learner:
            learner = object.__new__(Learner)
            learner._open(given_to(seed, self._folder, given), self._console, earlier)
            return learner

        chosen = chosen_seeds(self._folder, self._given)
        leader = opened(leading_seed(self._folder, chosen), self._given)
        self._run = first = leader._run
        given = following(first, self._given)
        if first.resumed and first.started_from():  # The policy that it named may be gone by now.
            given["init_from"] = str(first.start)
        self.runs = []
        for seed in chosen:
            has_begun = RunFolder(self._folder / f"{SEED}{seed}").kept_steps()
            if first.has_new_start() and not has_begun:
                raise SparringError(
                    f"{first.path} did not start from {first.settings.init_from} as that is now, "
                    "so a new seed would be no repeat of it. Leave out init_from, or use a new "
                    "save_dir."
                )
            own = given | {"init_from": None} if has_begun else given
            self.runs.append(leader if seed == first.settings.seed else opened(seed, own))

    @property
    def settings(self) -> Settings:
        own: dict[str, Any] = {"seeds": len(self.runs), "save_dir": str(self._folder)}
        own["viser"] = self._given.get("viser", Settings.viser)
        return replace(self.runs[0].settings, **own, threads=self._given.get("threads"))

    @property
    def steps(self) -> int:
        return sum(each.steps for each in self.runs)

    @property
    def seconds(self) -> float:
        return sum(each.seconds for each in self.runs)

    @property
    def finished(self) -> bool:
        return all(each.finished for each in self.runs)

    @property
    def env_args(self) -> dict[str, Any]:
        return self.runs[0].env_args

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """Those of every run, each with its `seed`."""
        return [row | {"seed": each.settings.seed} for each in self.runs for row in each.metrics]

    def plot(self, *figures: str) -> Figure:
        """The mean and the band of the seeds, over steps and over time, and their final scores."""
        check_figures(self.metrics, figures)
        return self._compared(figures).plot()

    def _compared(self, figures: Sequence[str] = ()) -> RunComparison:
        return compare_runs([each for each in self.runs if each.steps], episodes=0, figures=figures)

    def __repr__(self) -> str:
        done, env = sum(each.finished for each in self.runs), env_name(self.settings.env)
        return f"<Learner of {env}: {done} of {len(self.runs)} seeds finished>"

    def _reopen(self) -> None:
        """A change that any of them refuses is refused before the first one trains."""
        self._open_runs(self._run.identity)
        settings = self.runs[0].settings
        is_named = is_native(settings.env) or callable(settings.env)
        may_leave = (self.shares_code and is_named) or not has_users_code(settings)
        may_leave &= isinstance(settings.architecture, str) and not settings.extensions
        self._sharing = share_cores(settings, len(self.runs), may_leave)
        for each in self.runs:
            each._given |= {"threads": self._sharing.threads, "viser": False}  # They share a page.
            each._reopen()

    def _carry_on(self, console: Console, stop: Stop) -> None:
        if self._found:
            notices.explain_folder(*self._found)
        left = {each._run.path.name: each for each in self.runs if each._run.will_train}
        width = min(self._sharing.width, len(left))
        if left:
            at_once = f"{width} at a time" if width > 1 else "one at a time"
            console.say(
                f"Training {len(left)} of {len(self.runs)} seeds in {self._folder}, {at_once}."
            )
        with naming_failures(self._folder):  # So that a later launch knows of them all.
            for each in left.values():
                each._run.path.mkdir(parents=True, exist_ok=True)
        with LivePage(self.settings, console, lambda: self.finished) as page:
            if left:
                page.start_seeds([each._run.path for each in self.runs], self.steps)
            errors = self._side_by_side(left, width) if width > 1 else self._in_turn(left)
            self._given |= {"resume": True, "rollback": None}
            for name, error in errors.items():
                if not isinstance(error, SparringError):
                    raise error
                console.warn(f"{name} has failed: {error}")
            if errors:
                first = next(iter(errors.values()))
                raise SparringError(f"In {self._folder}, {', '.join(errors)} failed. {first}")
        if self.finished:
            console.say(f"{self._folder} is finished. To add seeds, give a larger --seeds.")
            console.say(self._compared().summary())
        else:
            console.say(f"Stopped {self._folder}. Run it again to carry on.")

    def _in_turn(self, left: Mapping[str, Learner]) -> dict[str, Exception]:
        errors: dict[str, Exception] = {}
        for name, each in left.items():
            try:
                if not self._stop.requested:
                    each._carry_on(self._console, self._stop)
            except TrainingError as error:  # Any other would stop the next seed too.
                errors[name] = error
        return errors

    def _side_by_side(self, left: Mapping[str, Learner], width: int) -> dict[str, Exception]:
        percents = {each._run.path.name: each._run.position.percent for each in self.runs}
        jobs = {name: cloudpickle.dumps(each._carry_on) for name, each in left.items()}
        errors = train_side_by_side(jobs, percents, width, self._console, self._stop)
        for each in left.values():
            each._given |= {"resume": True, "rollback": None}
            each._run = Run.open(each._given, self._console, each._run.identity)
        return errors

    def save(self, path: str | os.PathLike[str]) -> Path:
        raise SparringError(f"{self._folder} has a run for each seed. Save one, as runs[0].save().")


def _read(
    env: Source | None, config: str | Path | None, settings: Mapping[str, Any]
) -> dict[str, Any]:
    return read_given(config, settings if env is None else {"env": env, **settings})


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
