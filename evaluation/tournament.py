"""The command that plays every agent against every other, and rates them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evaluation.display import show_and_save
from evaluation.evaluate import AGENT, GameFlags
from harnesses import kinds
from harnesses.command import REQUIRED, SUCCESS, flag, parse_flags, run_command


@dataclass(frozen=True, kw_only=True)
class Flags(GameFlags):
    """Plays a round robin on test seeds, with the seats swapped, and gives Elo ratings.

    An AGENT is whatever evaluation.evaluate takes, and NAME=AGENT gives it a name. With more than
    two seats, each agent in turn plays alone against copies of the other.
    """

    agents: tuple[str, ...] = flag(REQUIRED, kinds.repeated(AGENT), "Two or more.", positional=True)
    episodes: int = flag(
        200, kinds.count(), "Games for each pair. Each seed is played from both sides."
    )
    against: tuple[str, ...] = flag(
        (),
        kinds.repeated(kinds.text("NAME")),
        "Play only against this entrant, to save time. Repeat the flag for each. Unset, all.",
    )
    plot: Path | None = flag(
        None, kinds.output_file("FILE.png"), "Draw the ratings and the table here."
    )


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.tournament", argv)
    from evaluation.round_robin import play_tournament
    from evaluation.tournament_plot import check_plot, plot_tournament

    if flags.plot:
        check_plot(flags.plot)
    report = play_tournament(
        flags.agents, episodes=flags.episodes, against=flags.against, **flags.keywords()
    )
    show_and_save(report, flags.output)
    if flags.plot:
        plot_tournament(report, flags.plot)
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
