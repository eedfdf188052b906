"""Measures what the live page costs a run: `python -m training.watching.cost`."""

from __future__ import annotations

import json
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import psutil

from envs.errors import SparringError
from envs.registry import DEFAULT_ENV
from evaluation.display import print_figures
from harnesses import kinds
from harnesses.command import SUCCESS, flag, parse_flags, print_result, run_command
from training.watching.games import cpu_seconds
from training.watching.messages import PROCESS

#: As in the page's kit.
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Flags:
    """Trains on one thread with a viewer connected, and gives the live page's share of CPU time."""

    env: tuple[str, ...] = flag(
        (DEFAULT_ENV,), kinds.repeated(kinds.text("ID")), "May be repeated."
    )
    duration: float = flag(60, kinds.SECONDS, "The CPU time to train each env for.")


def measure(env: str, seconds: float, folder: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "training.maskable_ppo", "--env", env, "--watch"]
    command += [
        "--threads",
        "1",
        "--duration",
        "1000h",
        "--verbose",
        "0",
        "--save-dir",
        str(folder),
    ]
    with psutil.Popen(command, stdout=DEVNULL, stderr=PIPE, text=True) as trainer:
        try:
            said = ""
            for said in trainer.stderr:
                if address := re.search(r"Watch the run at http://([^/]+)/", said):
                    with closing(HTTPConnection(address[1])) as connection:
                        return {"env": env} | watch(trainer, connection, seconds)
            raise SparringError(f"The live page of {env} did not start. {said.strip()}")
        finally:
            trainer.terminate()
            trainer.communicate()


def watch(trainer: psutil.Process, connection: HTTPConnection, seconds: float) -> dict[str, Any]:
    """Asks for news as the page does, while the trainer uses so many CPU seconds.

    The page's time is that of its processes, and the trainer's in exporting policies for it. What
    it took to list its first game is given apart.
    """
    page = next(child for child in trainer.children() if PROCESS in child.cmdline())
    version, game, lines, finished = 0, 0, 0, set[int]()
    start: tuple[float, float] | None = None
    while True:
        time.sleep(POLL_SECONDS)
        clocks = cpu_seconds(trainer), _cpu_of_family(page)
        connection.request("GET", f"/news?curves={version}&game={game}&lines={lines}")
        news = json.load(connection.getresponse())
        if news["fault"]:
            raise SparringError(f"The live page cannot show the games ({news['fault']}).")
        version, lines = news["curves"], lines + len(news["lines"].splitlines())
        finished |= {each["number"] for each in news["games"] if each["result"]}
        if news["games"] and (game in finished or not game) and news["games"][-1]["number"] > game:
            game, lines = news["games"][-1]["number"], 0
        if not (start := start or (clocks if game else None)):
            continue
        if (training := clocks[0] - start[0] - news["export_seconds"]) >= seconds:
            return {
                "training_cpu_s": training,
                "start_cpu_s": start[1],
                "overhead": (clocks[1] - start[1] + news["export_seconds"]) / training,
                "finished_games": len(finished),
            }


def _cpu_of_family(process: psutil.Process) -> float:
    return sum(map(cpu_seconds, [process, *process.children(recursive=True)]))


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
