"""`python -m evaluation.tank_server`."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

import asyncio
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from envs.extras import require_extra
from evaluation.command import SUCCESS, parse_flags, print_result, print_table, run_command
from evaluation.tank_server.settings import ServerSettings

if TYPE_CHECKING:
    from evaluation.tank_server.game import Played


class Standings:
    """Totals by a bot's place in the game and its name."""

    def __init__(self) -> None:
        self.rounds = self.turns = 0
        self.bots: dict[tuple[int, str], dict[str, Any]] = {}

    def add(self, played: Played) -> None:
        self.rounds, self.turns = self.rounds + 1, self.turns + played.turns
        for index, name in enumerate(played.names):
            blank = {"name": name, "wins": 0, "score": 0.0, "skipped_turns": 0}
            bot = self.bots.setdefault((index, name), blank)
            bot["wins"] += played.ranks[index] == 1
            bot["score"] = round(bot["score"] + played.scores[index], 1)
            bot["skipped_turns"] += played.skipped[index]
        scores = (
            f"{name} {score:.0f}" for name, score in zip(played.names, played.scores, strict=True)
        )
        print(f"Round {self.rounds}: {', '.join(scores)}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    settings = parse_flags(ServerSettings, "evaluation.tank_server", argv)
    require_extra("websockets", "tank", "The test server")
    from evaluation.tank_server.server import Server

    standings = Standings()
    server = Server(settings, standings.add)
    asyncio.run(server.run(lambda url: print(f"Listening on {url}", file=sys.stderr, flush=True)))
    bots = list(standings.bots.values())
    columns = ("bot", "wins", "score", "skipped turns")
    print_table(f"{standings.rounds} rounds", columns, (list(bot.values()) for bot in bots))
    totals = {"rounds": standings.rounds, "turns": standings.turns}
    print_result({**totals, "aborted_games": server.aborted_games, "bots": bots})
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
