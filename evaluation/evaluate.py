"""The command that plays an agent on the test seeds."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.errors import SparringError
from envs.matches import ENGINES, NATIVE
from evaluation.display import show_and_save
from evaluation.outputs import check_replaceable
from evaluation.values import ENV, ENV_OPTIONS, read_toml
from harnesses import kinds
from harnesses.command import CHECK_FAILED, SUCCESS, flag, parse_flags, run_command

AGENT = kinds.text("AGENT")


def _report_file(value: Any, name: str) -> Path:
    file: Path = kinds.output_file().read(value, name)
    keys = {"version", "env", "greedy"}
    check_replaceable(file, "report", lambda data: keys.issubset(json.loads(data)))
    return file


@dataclass(frozen=True, kw_only=True)
class GameFlags:
    """What an evaluation and a tournament share."""

    env: Any = flag(
        None,
        kinds.optional(ENV),
        "An env id, or module:function for a function that builds your own env. Without it, the "
        "model's own env.",
    )
    env_arg: Mapping[str, Any] = flag(
        {}, ENV_OPTIONS, "An option of the env. `python -m envs` lists them."
    )
    seed: int = flag(0, kinds.count(0), "Picks which test games are played.")
    opening: int = flag(
        0, kinds.count(0), "Start each game with this many random moves, so that the games differ."
    )
    output: Path | None = flag(
        None, kinds.Kind("FILE.json", _report_file), "Save the JSON here too."
    )
    sample: bool | None = flag(
        None,
        kinds.SWITCH,
        "Sample a model's actions, in place of playing its likeliest. Unset, only if self-play "
        "trained it to mix them.",
    )
    threads: int = flag(1, kinds.count(), "Threads that step a native env.")
    workers: int = flag(0, kinds.count(0), "Processes that step a Python env, or play matches.")
    cluster: str | None = flag(
        None,
        kinds.text("ADDRESS"),
        "Spread the games over a Ray cluster: its head's HOST:PORT, auto, or local.",
    )
    engine: str = flag(NATIVE, kinds.choice(*ENGINES), "Ours, or the game's own where it has one.")

    def keywords(self) -> dict[str, Any]:
        same = ("env", "seed", "opening", "threads", "workers", "cluster", "engine")
        greedy = None if self.sample is None else not self.sample
        own = {"options": self.env_arg, "greedy": greedy, "show_progress": True}
        return {name: getattr(self, name) for name in same} | own


@dataclass(frozen=True, kw_only=True)
class Flags(GameFlags):
    """Plays whole games on fixed seeds that training never draws, and reports how they went.

    An AGENT is random, pretrained, a built-in agent such as heuristic, or the path of a run, a
    checkpoint, an export or an SB3 .zip. It may be a Kaggle main.py or .tar.gz, a Tank Royale
    bot's folder or module:function too.
    A model brings its own env and options. A name plays slay/Combat-v2 unless --env says otherwise.
    """

    model_path: str = flag("pretrained", AGENT, "The agent to evaluate.")
    opponent: str | None = flag(
        None,
        AGENT,
        "Who plays the other seats, in an env that has them. Unset, the opponent of the run's own "
        "evaluations, or else the game's script.",
    )
    compare: str | None = flag(
        None, AGENT, "Play this agent on the same games too, and report the difference."
    )
    episodes: int | None = flag(
        None,
        kinds.count(),
        "Whole games for each row of the table. For Slay a game is a run. Unset, 1000, or 20 with "
        "someone's bot file or folder, --engine official, --crosscheck, --inspect or --overage.",
    )
    fight: Path | None = flag(
        None, kinds.path("FILE.toml"), "Play the fight in this file, in place of whole games."
    )
    crosscheck: int = flag(
        0, kinds.count(0), "Play this many games in both engines, and fail on any difference."
    )
    inspect: bool = flag(
        False, kinds.SWITCH, "Explain the play: launches, and planets won, lost or undefended."
    )
    overage: float | None = flag(
        None,
        kinds.Kind("TIME", kinds.parse_duration),
        "Each seat's bank for slow turns. Unset, Kaggle's 60s.",
    )


def _read_fight(path: Path) -> dict[str, Any]:
    if fight := read_toml(path):
        return fight
    raise SparringError(f"{path} is empty. Describe a fight in it, as docs/evaluation.md shows.")


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.evaluate", argv)
    from evaluation.report import evaluate

    report = evaluate(
        flags.model_path,
        episodes=flags.episodes,
        opponent=flags.opponent,
        rival=flags.compare,
        reset_options=_read_fight(flags.fight) if flags.fight else None,
        overage=flags.overage,
        inspect=flags.inspect,
        crosscheck=flags.crosscheck,
        **flags.keywords(),
    )
    show_and_save(report, flags.output)
    differs = "crosscheck" in report and report["crosscheck"]["first_difference"]
    return CHECK_FAILED if differs or report["failed"] == report["episodes"] else SUCCESS


if __name__ == "__main__":
    run_command(main)
