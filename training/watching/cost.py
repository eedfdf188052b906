"""Measures what the live page costs a run: `python -m training.watching.cost`."""

from __future__ import annotations

import json
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from envs.errors import SparringError
from envs.registry import DEFAULT_ENV
from evaluation.display import print_figures
from harnesses import kinds
from harnesses.command import SUCCESS, flag, parse_flags, print_result, run_command
from training.console import Console
from training.progress import Progress
from training.settings.layers import resolve
from training.settings.schema import read_settings
from training.watching.games import cpu_seconds
from training.watching.live import LivePage

#: As in the page's start.js.
POLL_SECONDS = 0.5
FIRST_STEP_SECONDS = 120


@dataclass(frozen=True)
class Flags:
    """Trains on one thread with a viewer connected, and gives the live page's share of CPU time."""

    env: tuple[str, ...] = flag(
        (DEFAULT_ENV,), kinds.repeated(kinds.text("ID")), "May be repeated."
    )
    duration: float = flag(30, kinds.SECONDS, "The CPU time to train each env for.")


class Viewer(threading.Thread):
    """Asks for the game as the page does, and counts its steps."""

    def __init__(self, address: str) -> None:
        super().__init__(daemon=True)
        self.steps, self.has_seen, self.leave = 0, threading.Event(), threading.Event()
        self._connection = HTTPConnection(urlsplit(address).netloc)

    def run(self) -> None:
        game = lines = 0
        while not self.leave.wait(POLL_SECONDS):
            self._connection.request("GET", f"/steps?game={game}&from={lines}")
            news = json.load(self._connection.getresponse())
            fresh = [json.loads(line) for line in news["lines"].split("\n") if line]
            game, lines = news["game"], len(fresh) + lines * (news["game"] == game)
            self.steps += sum(record.get("type") == "step" for record in fresh)
            if self.steps:
                self.has_seen.set()
        self._connection.close()


def measure(env: str, seconds: float, folder: Path) -> dict[str, Any]:
    """The page's time is that of its processes, and the trainer's in handing it policies."""
    from training.trainer import Trainer  # It loads torch, which --help does not need.

    settings = resolve(read_settings({"env": env, "viser": True, "threads": 1, "save_dir": folder}))
    with Trainer(settings) as trainer:
        trainer.accelerate()
        with LivePage(settings, lambda to, _: trainer.exporter.save(to), Console()) as page:
            page.start(Progress())
            if page.address is None or page.process is None:
                raise SparringError("The live page did not start, so there is nothing to measure.")
            process, viewer = psutil.Process(page.process.pid), Viewer(page.address)

            def page_seconds() -> float:
                return sum(map(cpu_seconds, [process, *process.children(recursive=True)]))

            viewer.start()
            if not viewer.has_seen.wait(FIRST_STEP_SECONDS):
                raise SparringError(f"The live page showed nothing of {env}. Try --watch on it.")
            starting, training, offering = page_seconds(), 0.0, 0.0
            while training < seconds:
                before = time.thread_time()
                trainer.iterate()
                between = time.thread_time()
                page.offer(Progress(steps=trainer.model.num_timesteps))
                training += between - before
                offering += time.thread_time() - between
            viewer.leave.set()
            viewer.join()
            showing = page_seconds()
    return {
        "env": env,
        "training_cpu_s": training,
        "start_cpu_s": starting,
        "overhead": (showing - starting + offering) / training,
        "steps_shown_per_cpu_s": viewer.steps / training,
    }


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "training.watching.cost", argv)
    results = []
    for env in flags.env:
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(env, flags.duration, Path(folder)))
        print_figures("The live page's cost", results[-1])
    print_result({"overhead": max(each["overhead"] for each in results), "envs": results})
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
