"""An update's figures, and where they go: metrics.jsonl, TensorBoard and Weights & Biases."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from numbers import Real
from typing import Any, Self

from stable_baselines3.common.logger import Image, KVWriter, Logger, TensorBoardOutputFormat
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary

from envs.agents.bots import RANDOM
from envs.agents.protocol import name_of
from envs.errors import SparringError, one_line
from envs.pictures import Picture
from envs.spec import Spec
from envs.stored import MB
from evaluation.results import WINS_SUFFIX, Results
from training import dashboard
from training.opponents import has_opponent
from training.ppo.interface import Collected, Episodes, Updated
from training.progress import Progress
from training.run import Run
from training.runs.atomic import naming_failures
from training.settings.stored import comparable
from training.trainer import Trainer

Row = dict[str, float]


def update_figures(
    progress: Progress,
    trainer: Trainer,
    collected: Collected,
    updated: Updated | None,
    seconds: float,
) -> Row:
    model = trainer.model
    trained = vars(model.hyperparameters) | (asdict(updated) if updated else {})
    row: Row = {
        "steps": progress.steps,
        "updates": model.updates,
        "samples_optimized": model.samples_optimized,
        "seconds": progress.seconds,
        "steps_per_s": collected.decisions / seconds if seconds else 0.0,
        **({"stage": progress.stage + 1} if trainer.settings.curriculum else {}),
        "collect/decisions": collected.decisions,
        "collect/moves": collected.moves,
        "collect/failures": len(collected.failures),
        "collect/seconds": collected.seconds,
        "collect/env_seconds": collected.env_seconds,
        **_episode_figures(collected.episodes, trainer.spec),
        **{f"train/{name}": value for name, value in trained.items()},
        **trainer.figures(),
        **{f"memory/{place}_mb": used // MB for place, (used, _) in trainer.memory().items()},
    }
    # The league counts the games against each member of a mix.
    if "game/count" in row and has_opponent(trainer.batches[0]) and not trainer.league.is_mix:
        name = name_of(trainer.settings.opponent or RANDOM)
        row[f"games_against/{name}"] = row["game/count"]
        row[f"win_rate_against/{name}"] = row["game/win_rate"]
    return row


def _episode_figures(episodes: Episodes, spec: Spec) -> Row:
    row: Row = {}
    games = episodes.select(episodes.game_over)
    for group, ended in (("episode", episodes), ("game", games)):
        if len(ended):
            row[f"{group}/count"] = len(ended)
            row[f"{group}/win_rate"] = float((ended.outcomes > 0).mean())
    if len(episodes):
        row["episode/return"] = float(episodes.returns.mean())
        row["episode/length"] = float(episodes.lengths.mean())
        row["episode/truncated"] = float(episodes.truncated.mean())
        terms = zip(spec.reward_terms, episodes.reward_terms.mean(axis=0).tolist(), strict=True)
        row |= {f"reward/{term}": mean for term, mean in terms}
    if len(games):
        row["game/return"] = float(games.game_returns.mean())
        stats = zip(spec.stats, games.stats.mean(axis=0).tolist(), strict=True)
        row |= {f"game/{stat}": mean for stat, mean in stats if stat not in spec.labels}
    return row


def validation_figures(results: Results) -> Row:
    row = {
        "eval/games": len(results.seeds),
        "eval/win_rate": results.win_rate,
        "eval/score": results.mean_score,
        "eval/return": float(results.returns.mean()),
    }
    if results.opponent:
        row[f"eval/win_rate_against/{results.opponent}"] = results.win_rate
    wins = (stat for stat in results.spec.stats if stat.endswith(WINS_SUFFIX))
    return row | {f"eval/{stat}": int(results.stat(stat).sum()) for stat in wins}


class Logs:
    """Gives the model an SB3 logger, so that what callbacks record goes to the same places."""

    def __init__(self, run: Run, trainer: Trainer) -> None:
        self._run, self._trainer = run, trainer
        self._dashboard = dashboard.Dashboard(trainer.spec, has_opponent(trainer.batches[0]))

    def __enter__(self) -> Self:
        run = self._run
        with contextlib.ExitStack() as stack:
            outputs: list[KVWriter] = []
            if run.settings.log_to_wandb:
                outputs.append(stack.enter_context(contextlib.closing(_Wandb(run))))
            stack.enter_context(_quiet_writer_thread())
            with naming_failures(run.tensorboard):
                board = TensorBoardOutputFormat(str(run.tensorboard))
                stack.callback(_close_quietly, board)
                writer: Any = board.writer
                self._events = writer.file_writer
                # This hides the points that an earlier launch wrote after the checkpoint.
                restart = Event(session_log=SessionLog(status=SessionLog.START))
                self._events.add_event(restart, step=run.progress.steps + 1)
                self._add(self._dashboard.layout())
                self._add(dashboard.settings_text(comparable(run.stored)))
            self._logger = Logger(str(run.tensorboard), [*outputs, board])
            self._trainer.model.set_logger(self._logger)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.close()

    def add_picture(self, picture: Picture) -> None:
        self._logger.record(dashboard.PICTURE, Image(picture.pixels(), "HWC"))

    def record(self, row: Row) -> None:
        recorded: dict[str, Any] = self._logger.name_to_value
        from_callbacks = {key: float(v) for key, v in recorded.items() if isinstance(v, Real)}
        self._run.metrics.append(from_callbacks | row)
        for key, value in row.items():
            # One event for the whole row is far cheaper than the logger's one for each figure.
            self._logger.record(key, value, exclude="tensorboard")
        with naming_failures(self._run.tensorboard):
            self._add(self._dashboard.scalars(row))
            self._logger.dump(self._run.progress.steps)

    def _add(self, summary: Summary) -> None:
        self._events.add_summary(summary, self._run.progress.steps, time.time())


@contextlib.contextmanager
def _quiet_writer_thread() -> Iterator[None]:
    """On a full disk TensorBoard's thread prints a traceback, of the error that `flush` raises."""
    outer = threading.excepthook

    def hook(raised: threading.ExceptHookArgs) -> None:
        is_writer = type(raised.thread).__module__.startswith("tensorboard.")
        if not (is_writer and isinstance(raised.exc_value, OSError)):
            outer(raised)

    threading.excepthook = hook
    try:
        yield
    finally:
        if threading.excepthook is hook:
            threading.excepthook = outer


def _close_quietly(board: TensorBoardOutputFormat) -> None:
    with contextlib.suppress(OSError):  # A full disk has been reported already.
        board.close()


class _Wandb(KVWriter):
    """Sends the figures and the stored settings, which hold no secret, and nothing else."""

    def __init__(self, run: Run) -> None:
        import wandb

        settings = run.settings
        # By default it also captures the command line, the console, the script and its git diff.
        private = wandb.Settings(
            console="off",
            x_disable_meta=True,
            save_code=False,
            disable_code=True,
            disable_git=True,
            disable_job_creation=True,
            silent=not settings.verbose,
        )
        try:
            self._run = wandb.init(
                project=settings.wandb_project_name,
                group=settings.wandb_group_name,
                name=settings.wandb_run_name or run.path.resolve().name,
                id=run.id,
                resume="allow",
                dir=run.path,
                settings=private,
            )
        except wandb.Error as error:
            raise SparringError(
                f"wandb did not start: {one_line(error)}. Run wandb login, or set "
                "WANDB_MODE=offline."
            ) from error
        self._run.config.update(comparable(run.stored), allow_val_change=True)
        # wandb's own step can only rise, and a resumed run may go back to its checkpoint.
        self._run.define_metric("*", step_metric="steps")

    def write(self, key_values: Mapping[str, Any], key_excluded: Any, step: int = 0) -> None:
        numbers = {key: each for key, each in key_values.items() if isinstance(each, int | float)}
        self._run.log(numbers | {"steps": step})

    def close(self) -> None:
        self._run.finish()
