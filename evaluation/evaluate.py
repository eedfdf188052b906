"""The command that plays an agent on the test seeds."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import arg

from envs.errors import SparringError
from evaluation.command import (
    CHECK_FAILED,
    SUCCESS,
    check_output,
    parse_flags,
    run_command,
    show_and_save,
)
from evaluation.values import find_env, parse_count, parse_duration, parse_env_args, read_toml


@dataclass(frozen=True)
class Flags:
    """Plays whole games on fixed seeds that training never draws, and reports how they went.

    An AGENT is random, pretrained, a built-in agent such as heuristic, or the path of a run, a
    checkpoint, an export or an SB3 .zip. For Orbit Wars it may be a Kaggle main.py or .tar.gz too.
    """

    model_path: Annotated[str, arg(metavar="AGENT")] = "pretrained"
    """The agent to evaluate."""
    env: Annotated[str | None, arg(metavar="ID")] = None
    """An env id, or module:function for a function that builds your own env. Without it, the
    model's own env, or slay/Combat-v2."""
    env_arg: Annotated[tuple[str, ...], arg(metavar="KEY=VALUE")] = ()
    """An option of the env, over the model's own. `python -m envs` lists them."""
    opponent: Annotated[str, arg(metavar="AGENT")] = "random"
    """Who plays the other seats, in an env that has them."""
    compare: Annotated[str | None, arg(metavar="AGENT")] = None
    """Play this agent on the same games too, and report the difference."""
    episodes: Annotated[str | None, arg(metavar="COUNT")] = None
    """Whole games for each row of the table. For Slay a game is a run. Unset, 1000, or 20 where
    they are matches: with an agent file, or with --engine and the three flags after it."""
    seed: Annotated[str, arg(metavar="COUNT")] = "0"
    """Picks which test games are played."""
    fight: Annotated[Path | None, arg(metavar="FILE.toml")] = None
    """Play the fight that this file describes, in place of whole games."""
    output: Annotated[Path | None, arg(metavar="FILE.json")] = None
    """Save the result here too."""
    sample: bool = False
    """Sample a model's actions, in place of playing its likeliest."""
    threads: int = 1
    """Threads that step a native env."""
    workers: int = 0
    """Processes that step a Python env, or that play matches."""
    cluster: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Spread the games over a Ray cluster: its head's HOST:PORT, auto, or local."""
    engine: Annotated[str, arg(metavar="NAME")] = "native"
    """native, or official to play in Kaggle's own engine."""
    crosscheck: Annotated[str, arg(metavar="COUNT")] = "0"
    """Play this many games in both engines, and fail on any difference."""
    inspect: bool = False
    """Explain the play: launches, planets won and lost, and planets left undefended."""
    overage: Annotated[str | None, arg(metavar="TIME")] = None
    """Each seat's bank for slow turns. Unset, Kaggle's 60s."""


def _read_fight(path: Path) -> dict[str, Any]:
    if fight := read_toml(path):
        return fight
    raise SparringError(f"{path} is empty. Describe a fight in it, as docs/evaluation.md shows.")


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.evaluate", argv)
    output = check_output(flags.output, "--output")
    from evaluation.report import evaluate

    report = evaluate(
        flags.model_path,
        find_env(flags.env),
        None if flags.episodes is None else parse_count(flags.episodes, "--episodes"),
        options=parse_env_args(flags.env_arg),
        opponent=flags.opponent,
        rival=flags.compare,
        reset_options=_read_fight(flags.fight) if flags.fight else None,
        seed=parse_count(flags.seed, "--seed"),
        greedy=not flags.sample,
        threads=flags.threads,
        workers=flags.workers,
        cluster=flags.cluster,
        engine=flags.engine,
        overage=None if flags.overage is None else parse_duration(flags.overage, "--overage"),
        inspect=flags.inspect,
        crosscheck=parse_count(flags.crosscheck, "--crosscheck"),
        show_progress=True,
    )
    show_and_save(report, output)
    differs = "crosscheck" in report and report["crosscheck"]["first_difference"]
    return CHECK_FAILED if differs or report["failed"] == report["episodes"] else SUCCESS


if __name__ == "__main__":
    run_command(main)
