"""The command that plays every agent against every other, and rates them."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, arg

from evaluation.command import SUCCESS, check_output, parse_flags, run_command, show_and_save
from evaluation.values import find_env, parse_count, parse_env_args


@dataclass(frozen=True)
class Flags:
    """Plays a round robin on test seeds, with the seats swapped, and gives Elo ratings.

    An AGENT is whatever evaluation.evaluate takes. With more than two seats, each agent in turn
    plays alone against copies of the other.
    """

    agents: Annotated[Positional[tuple[str, ...]], arg(metavar="AGENT...")]
    """Two or more."""
    env: Annotated[str | None, arg(metavar="ID")] = None
    """An env id, or module:function for your own env. Without it, the first model's own."""
    env_arg: Annotated[tuple[str, ...], arg(metavar="KEY=VALUE")] = ()
    """An option of the env."""
    episodes: Annotated[str, arg(metavar="COUNT")] = "200"
    """Games for each pair. Each seed is played from both sides."""
    seed: Annotated[str, arg(metavar="COUNT")] = "0"
    """Picks which test games are played."""
    engine: Literal["native", "official"] = "native"
    """Ours, or the game's own where it has one."""
    plot: Annotated[Path | None, arg(metavar="FILE.png")] = None
    """Draw the ratings and the table here."""
    output: Annotated[Path | None, arg(metavar="FILE.json")] = None
    """Save the result here too."""
    sample: bool = False
    """Sample the models' actions, in place of playing their likeliest."""
    threads: int = 1
    """Threads that step a native env."""
    workers: int = 0
    """Processes that step a Python env, or play matches."""
    cluster: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Spread the games over a Ray cluster: its head's HOST:PORT, auto, or local."""


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.tournament", argv)
    output = check_output(flags.output, "--output")
    if plot := check_output(flags.plot, "--plot"):
        from evaluation.tournament_plot import check_plot, plot_tournament

        check_plot(plot)
    from evaluation.round_robin import play_tournament

    report = play_tournament(
        flags.agents,
        find_env(flags.env),
        parse_count(flags.episodes, "--episodes"),
        options=parse_env_args(flags.env_arg),
        seed=parse_count(flags.seed, "--seed"),
        engine=flags.engine,
        greedy=not flags.sample,
        threads=flags.threads,
        workers=flags.workers,
        cluster=flags.cluster,
        show_progress=True,
    )
    show_and_save(report, output)
    if plot:
        plot_tournament(report, plot)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
