"""`python -m evaluation.tank_server`: the server in `harnesses.tank`, with a table of results."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Sequence
from typing import Any

from envs.extras import require_extra
from evaluation.display import print_table
from harnesses.command import SUCCESS, parse_flags, print_result, run_command
from harnesses.tank.messages import ServerSettings


def main(argv: Sequence[str] | None = None) -> int:
    settings = parse_flags(ServerSettings, "evaluation.tank_server", argv)
    require_extra("websockets", "tank", "The test server")
    from harnesses.tank.server import RoundResult, Server

    totals = {"rounds": 0, "turns": 0}
    bots: dict[tuple[int, str], dict[str, Any]] = {}

    def add(played: RoundResult) -> None:
        totals["rounds"] += 1
        totals["turns"] += played.turns
        for index, name in enumerate(played.names):
            blank = {"name": name, "wins": 0, "score": 0.0, "skipped_turns": 0}
            bot = bots.setdefault((index, name), blank)
            bot["wins"] += played.ranks[index] == 1
            bot["score"] = round(bot["score"] + played.scores[index], 1)
            bot["skipped_turns"] += played.skipped[index]
        scores = ", ".join(map("{} {:.0f}".format, played.names, played.scores))
        print(f"Round {totals['rounds']}: {scores}", file=sys.stderr)

    server = Server(settings, add)
    asyncio.run(server.run(lambda url: print(f"Listening on {url}", file=sys.stderr, flush=True)))
    columns = ("bot", "wins", "score", "skipped turns")
    print_table(f"{totals['rounds']} rounds", columns, [[*bot.values()] for bot in bots.values()])
    print_result({**totals, "aborted_games": server.aborted_games, "bots": [*bots.values()]})
    return SUCCESS


if __name__ == "__main__":
    run_command(main)
