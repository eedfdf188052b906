"""TensorBoard scalars, written with no torch and no thread."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from training.runs.atomic import naming_failures


class Board:
    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}.{os.getpid()}"
        # The second hides what an earlier launch wrote from this step on, as after a rollback.
        self._unwritten = [
            Event(wall_time=time.time(), file_version="brain.Event:2"),
            Event(step=first_step, session_log=SessionLog(status=SessionLog.START)),
        ]

    def write(self, step: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        with naming_failures(self._path):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                for each in (*self._unwritten, event):
                    RecordWriter(file).write(each.SerializeToString())
        self._unwritten = []
