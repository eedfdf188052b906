"""What the live page reads from a run's folder as it grows: progress, curves and the best model."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import msgspec

from evaluation import curves
from training.runs.checkpoints import MANIFEST
from training.runs.folder import RunFolder
from training.watching.messages import Goal

#: Beyond so many updates it keeps every other one, but all validations.
MAX_ROWS = 1000
VALIDATION = b'"eval/'
#: The speed is a mean over about this much training time.
SPEED_SECONDS = 20


class _Progress(msgspec.Struct):
    steps: int
    stage: int = 0


class BestRecord(msgspec.Struct):
    progress: _Progress
    score: float
    score_games: int


def read_best(run: RunFolder) -> BestRecord | None:
    with contextlib.suppress(OSError, msgspec.MsgspecError):
        return msgspec.json.decode((run.best / MANIFEST).read_bytes(), type=BestRecord)
    return None


class Reading:
    """One run. Each `update` reads only what has been added to its metrics since the last."""

    def __init__(self, path: Path, goal: Goal) -> None:
        self.run, self._goal = RunFolder(path), goal
        self._forget()

    def _forget(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._line, self._end, self._count, self._stride = b"", 0, 0, 1
        #: The newest update, and the `time.time()` at which it was written.
        self.last: dict[str, Any] = {"steps": 0, "seconds": 0.0}
        self.written_at = -math.inf

    def update(self) -> None:
        path = self.run.metrics.path
        with contextlib.suppress(OSError):
            if (written_at := path.stat().st_mtime) != self.written_at or self._has_grown(path):
                with path.open("rb") as file:
                    self._read(file)
                self.written_at = written_at

    def _has_grown(self, path: Path) -> bool:
        """Some file systems keep times only to the second."""
        return path.stat().st_size != self._end

    def _read(self, file: IO[bytes]) -> None:
        file.seek(self._end - len(self._line))
        if file.read(len(self._line)) != self._line:  # A resumed run has cut the file.
            self._forget()
            file.seek(0)
        for line in file:
            if not line.endswith(b"\n"):
                break
            self._line, self._end, self._count = line, self._end + len(line), self._count + 1
            if self._count % self._stride == 0 or VALIDATION in line:
                self._rows += curves.parse_metrics([line])
            if self._count == MAX_ROWS * self._stride:
                self._stride *= 2
                rows = enumerate(self._rows)
                self._rows = [row for at, row in rows if at % 2 or "eval/games" in row]
        self.last = next(curves.each_row([self._line]), self.last)

    @property
    def share(self) -> float:
        """Of the run's length."""
        spent = (self.last["steps"], self._goal.steps), (self.last["seconds"], self._goal.seconds)
        return min(max((amount / limit for amount, limit in spent if limit), default=0.0), 1.0)

    @property
    def speed(self) -> float | None:
        steps, seconds = self.last["steps"], self.last["seconds"]
        earlier = (row for row in reversed(self._rows) if row["seconds"] <= seconds - SPEED_SECONDS)
        since = next(earlier, {"steps": 0, "seconds": 0})
        return (steps - since["steps"]) / (seconds - since["seconds"]) if seconds else None

    def seconds_left(self, speed: float | None) -> float | None:
        goal, left = self._goal, []
        if goal.seconds:
            left.append(goal.seconds - self.last["seconds"])
        if goal.steps and speed:
            left.append((goal.steps - self.last["steps"]) / speed)
        return max(min(left), 0) if left else None

    def charts(self) -> list[curves.Chart]:
        is_kept = self._rows and self._rows[-1]["steps"] == self.last["steps"]
        rows = self._rows if is_kept or not self._count else [*self._rows, self.last]
        return curves.usual_charts(rows, self._goal.settings)

    def best(self) -> dict[str, Any] | None:
        """The validation that chose `best/`."""
        if not (record := read_best(self.run)):
            return None
        steps = record.progress.steps
        row: dict[str, Any] = next((r for r in reversed(self._rows) if r["steps"] == steps), {})
        measure = curves.measure_of(self._goal.settings)
        title, key, is_rate = measure.title, measure.validation, measure.is_rate
        if self._goal.is_rated:
            title, key, is_rate = "rating", curves.RATING, False
        best = {"steps": steps, "games": record.score_games, "path": str(self.run.best)}
        # The row is written after best/, and a resumed run may have gone back beyond it.
        if row.get(key) is None:
            return best | {"title": "score", "value": record.score}
        opponent = "past snapshots" if self._goal.is_rated else curves.opponent_in(row)
        best |= {"title": title, "value": row[key], "is_rate": is_rate, "opponent": opponent}
        return best | {"interval": curves.interval_in(row, key)}


def overall(readings: Sequence[Reading]) -> dict[str, Any]:
    """The progress of one run, or of several seeds, of which some may be waiting for a core."""
    newest = max(each.written_at for each in readings)
    unfinished = [each for each in readings if each.share < 1]
    running = [each for each in unfinished if each.written_at >= newest - SPEED_SECONDS]
    speeds = [speed for each in running or readings if (speed := each.speed)]
    usual = sum(speeds) / len(speeds) if speeds else None
    known = [
        left for each in unfinished if (left := each.seconds_left(each.speed or usual)) is not None
    ]
    side_by_side = max(len(speeds), 1)
    return {
        "share": sum(each.share for each in readings) / len(readings),
        "steps": sum(each.last["steps"] for each in readings),
        "seconds": sum(each.last["seconds"] for each in readings),
        "speed": sum(speeds) if running and speeds else usual,
        "seconds_left": max(*known, sum(known) / side_by_side) if known else None,
        "idle_seconds": time.time() - newest,
        "stage": readings[0].last.get("stage") if len(readings) == 1 else None,
    }
