"""Replays reference records through a game's engine: `python -m evaluation.conformance`."""

from __future__ import annotations

if __name__ == "__main__":
    from evaluation.starting import begin_imports

    begin_imports()

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import tyro

from envs.conformance import Verdict
from envs.errors import SparringError, unknown, whole_number
from envs.game import Conformance
from envs.registry import GAMES
from evaluation.command import (
    CHECK_FAILED,
    SUCCESS,
    parse_flags,
    print_result,
    print_table,
    run_command,
)
from evaluation.progress import progress_bar
from evaluation.values import parse_count

MAX_VALUE_LENGTH = 300


@dataclass(frozen=True)
class Flags:
    """Replays reference traces or recordings through the engine, and names the first difference."""

    #: The game, such as slay.
    game: tyro.conf.Positional[Annotated[str, tyro.conf.arg(metavar="GAME")]]
    #: JSON or JSON Lines files, plain or gzipped. Each one's kind is told from its content.
    files: tyro.conf.Positional[Annotated[list[str], tyro.conf.arg(metavar="FILE...")]]
    #: Judge only the fights of this tier. May be repeated, or list several with commas.
    tier: tuple[str, ...] = ()
    #: Judge each traced run only to the end of its first act.
    first_act: bool = False
    #: Play this many fresh games in the game's official engine and in ours, where it has one.
    games: Annotated[str | None, tyro.conf.arg(metavar="COUNT")] = None
    #: Picks the games that --games plays.
    seed: int = 0


def _checks_of(game: str) -> Conformance:
    ids = {env_id.partition("/")[0]: env_id for env_id in GAMES}
    if game not in ids:
        raise unknown("game", game, ids)
    if (load := GAMES[ids[game]].conformance) is None:
        raise SparringError(f"The game {game} has no conformance checks. Choose another game.")
    return load()


def check(
    game: str, files: Iterable[str], tiers: Sequence[str] = (), first_act: bool = False
) -> dict[str, list[Verdict]]:
    """The verdicts on each file's records."""
    checks = _checks_of(game)
    verdicts = {str(file): list(checks.check_file(file, tuple(tiers), first_act)) for file in files}
    if not verdicts:
        other_way = ", or --games COUNT" * bool(checks.check_games)
        raise SparringError(f"No file was named. Pass one or more after the game{other_way}.")
    if not any(verdicts.values()):
        raise SparringError(f"No record is of the tier {', '.join(tiers)}. Leave out --tier.")
    return verdicts


def check_games(game: str, count: int, seed: int = 0) -> dict[str, list[Verdict]]:
    """The verdicts on `count` fresh games, each played in the official engine and in ours."""
    checks = _checks_of(game)
    if checks.check_games is None:
        raise SparringError(f"{game} has no official engine to play --games in. Pass files.")
    verdicts = []
    with progress_bar(whole_number("--games", count, 1), wanted=True) as advance:
        for verdict in checks.check_games(count, seed):
            verdicts.append(verdict)
            advance(1)
    return {f"games of seed {seed}": verdicts}


def summarise(verdicts: dict[str, list[Verdict]]) -> dict[str, Any]:
    """The totals. `first_mismatch` is the first difference that no listed rule excuses."""
    every = [verdict for file in verdicts.values() for verdict in file]
    mismatches = [
        {"file": file, "record": verdict.record, **vars(verdict.difference)}
        for file, found in verdicts.items()
        for verdict in found
        if verdict.difference and not verdict.excused
    ]
    checks = Counter(check for verdict in every for check in verdict.checks)
    return {
        **_counts(every),
        "first_mismatch": next(iter(mismatches), None),
        "excuses": dict(
            Counter(rule for verdict in every if verdict.excused for rule in verdict.excuses)
        ),
        "checks": {
            kind: {"agree": checks[kind, True], "checked": checks[kind, True] + checks[kind, False]}
            for kind in sorted({kind for kind, _ in checks})
        },
    }


def _counts(verdicts: list[Verdict]) -> dict[str, int]:
    exact = sum(verdict.exact for verdict in verdicts)
    excused = sum(verdict.excused for verdict in verdicts)
    mismatched = len(verdicts) - exact - excused
    return {
        "records": len(verdicts),
        "exact": exact,
        "excused": excused,
        "mismatched": mismatched,
        "exact_as_traced": exact + sum(verdict.holds_as_traced for verdict in verdicts),
    }


def _report(verdicts: dict[str, list[Verdict]], summary: dict[str, Any]) -> None:
    columns = list(_counts([]))
    rows = [[file, *_counts(found).values()] for file, found in verdicts.items()]
    total = [["all", *(summary[column] for column in columns)]] * (len(rows) > 1)
    print_table("Conformance", ["file", *columns], rows + total)
    if checks := summary["checks"]:
        rows = [[kind, *counts.values()] for kind, counts in checks.items()]
        print_table("Checks by kind", ["kind", "agree", "checked"], rows)
    if excuses := summary["excuses"]:
        print_table(
            "Listed rules that had fired in excused records", ["rule", "records"], excuses.items()
        )
    if first := summary["first_mismatch"]:
        place = "the start" if first["decision"] is None else f"decision {first['decision']}"
        lines = [f"First mismatch: {first['file']}, {first['record']}, {place}, {first['field']}"]
        lines += [
            f"  {side}: {json.dumps(first[side])[:MAX_VALUE_LENGTH]}"
            for side in ("expected", "found")
        ]
        print("\n".join(lines), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    flags = parse_flags(Flags, "evaluation.conformance", argv)
    tiers = [tier.strip() for listed in flags.tier for tier in listed.split(",")]
    verdicts: dict[str, list[Verdict]] = {}
    if flags.files or flags.games is None:
        verdicts |= check(flags.game, flags.files, tiers, flags.first_act)
    if flags.games is not None:
        verdicts |= check_games(flags.game, parse_count(flags.games, "--games"), flags.seed)
    summary = summarise(verdicts)
    _report(verdicts, summary)
    print_result(summary)
    return CHECK_FAILED if summary["mismatched"] else SUCCESS


if __name__ == "__main__":
    run_command(main)
