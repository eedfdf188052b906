"""An update's figures, and the dashboards that they go to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Image, KVWriter, Logger, TensorBoardOutputFormat
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from envs.errors import SparringError, one_line
from envs.pictures import Picture
from envs.spec import Spec
from envs.stored import MB
from evaluation.results import Results
from training.dashboard import PICTURE, Card, Dashboard
from training.ppo.interface import Collected, Episodes, Hyperparameters, Updated
from training.runs.atomic import naming_failures
from training.runs.folder import RunFolder
from training.settings.schema import Settings
from training.settings.stored import store

Row = dict[str, float]


def collection_figures(collected: Collected, spec: Spec) -> Row:
    row: Row = {
        "collect/decisions": collected.decisions,
        "collect/moves": collected.moves,
        "collect/failures": len(collected.failures),
        "collect/seconds": collected.seconds,
        "collect/env_seconds": collected.env_seconds,
    }
    episodes = collected.episodes
    if len(episodes):
        row |= _endings("episode", episodes) | {
            "episode/return": float(episodes.returns.mean()),
            "episode/length": float(episodes.lengths.mean()),
            "episode/truncated": float(episodes.truncated.mean()),
        }
        terms = zip(spec.reward_terms, episodes.reward_terms.mean(axis=0).tolist(), strict=True)
        row |= {f"reward/{term}": mean for term, mean in terms}
    if len(games := episodes.select(episodes.game_over)):
        row |= _endings("game", games) | {"game/return": float(games.game_returns.mean())}
        stats = zip(spec.stats, games.stats.mean(axis=0).tolist(), strict=True)
        row |= {f"game/{stat}": mean for stat, mean in stats if stat not in spec.labels}
    return row


def _endings(group: str, ended: Episodes) -> Row:
    return {f"{group}/count": len(ended), f"{group}/win_rate": float((ended.outcomes > 0).mean())}


def update_figures(updated: Updated | None, hyperparameters: Hyperparameters) -> Row:
    figures = asdict(hyperparameters) | (asdict(updated) if updated else {})
    return {f"train/{name}": value for name, value in figures.items()}


def memory_figures(readings: Mapping[str, tuple[int, int]]) -> Row:
    return {f"memory/{place}_mb": used // MB for place, (used, _) in readings.items()}


def validation_figures(results: Results) -> Row:
    return {
        "eval/games": len(results.seeds),
        "eval/win_rate": results.win_rate,
        "eval/score": results.mean_score,
        "eval/return": float(results.returns.mean()),
    }


def open_logger(
    settings: Settings, folder: RunFolder, steps: int, run_id: str, cards: list[Card]
) -> Logger:
    """An SB3 logger, so that what callbacks record goes to the same places."""
    outputs: list[KVWriter] = [_Wandb(settings, folder, run_id)] if settings.log_to_wandb else []
    with naming_failures(folder.tensorboard):
        board = _tensorboard(folder.tensorboard, steps)
        writer: Any = board.writer.file_writer
        # The board comes last, since it flushes the file that the two share.
        outputs += [Dashboard(writer.add_event, cards, settings, steps), board]
        return Logger(str(folder.tensorboard), outputs)


def record_picture(logger: Logger, picture: Picture) -> None:
    logger.record(PICTURE, Image(picture.pixels(), "HWC"))


def _tensorboard(folder: Path, steps: int) -> TensorBoardOutputFormat:
    earlier = set(folder.glob("*"))
    board = TensorBoardOutputFormat(str(folder))
    writer: Any = board.writer.file_writer
    writer.event_writer.close()
    writer.event_writer = _EventFile(max(set(folder.glob("events.*")) - earlier))
    # This hides the points that an earlier launch wrote after the checkpoint.
    writer.add_event(Event(session_log=SessionLog(status=SessionLog.START)), step=steps + 1)
    return board


class _EventFile:
    """Stands in for TensorBoard's own writer, whose thread dies with a traceback on a full disk."""

    def __init__(self, path: Path) -> None:
        self._folder, self._records = path.parent, RecordWriter(path.open("ab"))
        self.flush, self.close = self._records.flush, self._records.close

    def get_logdir(self) -> str:
        return str(self._folder)

    def add_event(self, event: Event) -> None:
        self._records.write(event.SerializeToString())


class _Wandb(KVWriter):
    def __init__(self, settings: Settings, folder: RunFolder, run_id: str) -> None:
        import wandb

        try:
            self._run = wandb.init(
                project=settings.wandb_project_name,
                group=settings.wandb_group_name,
                name=settings.wandb_run_name or folder.path.resolve().name,
                id=run_id,
                resume="allow",
                dir=folder.path,
                settings=wandb.Settings(console="off", silent=not settings.verbose),
            )
        except wandb.Error as error:
            raise SparringError(
                f"wandb did not start: {one_line(error)}. Run wandb login, or set "
                "WANDB_MODE=offline."
            ) from error
        self._run.config.update(store(settings), allow_val_change=True)
        # wandb's own step can only rise, and a resumed run may go back to its checkpoint.
        self._run.define_metric("*", step_metric="steps")

    def write(self, key_values: Mapping[str, Any], key_excluded: Any, step: int = 0) -> None:
        numbers = {key: each for key, each in key_values.items() if isinstance(each, int | float)}
        self._run.log(numbers | {"steps": step})

    def close(self) -> None:
        self._run.finish()
