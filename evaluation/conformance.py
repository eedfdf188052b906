"""Replays reference records through a game's engine: `python -m evaluation.conformance`."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from envs.checks import check_known
from envs.conformance import Verdict
from envs.errors import SparringError, printable, whole_number
from envs.game import Conformance
from envs.registry import GAMES
from evaluation.display import print_table
from evaluation.progress import progress_bar
from harnesses import kinds
from harnesses.command import (
    BAD_INPUT,
    CHECK_FAILED,
    REQUIRED,
    SUCCESS,
    flag,
    parse_flags,
    print_result,
    run_command,
)

MAX_VALUE_LENGTH = 300


@dataclass(frozen=True)
class Flags:
    """Replays reference traces or recordings through the engine, and names the first difference."""

    game: str = flag(REQUIRED, kinds.text("GAME"), "The game, such as slay.", positional=True)
    files: tuple[str, ...] = flag(
        (),
        kinds.repeated(kinds.text("FILE")),
        "JSON or JSON Lines files, plain or gzipped. Each one's kind is told from its content.",
        positional=True,
    )
    tier: tuple[str, ...] = flag(
        (),
        kinds.repeated(kinds.text("TIER")),
        "Judge only the fights of this tier. May be repeated, or list several with commas.",
    )
    first_act: bool = flag(
        False, kinds.SWITCH, "Judge each traced run only to the end of its first act."
    )
    games: int | None = flag(
        None,
        kinds.count(),
        "Play this many fresh games in the game's official engine and in ours, where it has one.",
    )
    seed: int = flag(0, kinds.count(0), "Picks the games that --games plays.")


@dataclass
class Findings:
    #: By file: the records that were judged.
    verdicts: dict[str, list[Verdict]] = field(default_factory=dict)
    #: A sentence for each record of a mode that the engine does not have.
    skipped: list[str] = field(default_factory=list)
    #: The error of each file that could not be read, or replayed, to its end.
    errors: list[str] = field(default_factory=list)


def _checks_of(game: str) -> Conformance:
    ids = {env_id.partition("/")[0]: env_id for env_id in GAMES}
    check_known("game", [game], ids)
    if (load := GAMES[ids[game]].conformance) is None:
        raise SparringError(f"The game {game} has no conformance checks. Choose another game.")
    return load()


def check(
    game: str, files: Sequence[str], tiers: Sequence[str] = (), first_act: bool = False
) -> Findings:
    """Goes on past a file that cannot be used, and raises only if no record was judged."""
    checks, found = _checks_of(game), Findings()
    if not files:
        or_games = ", or --games COUNT" * bool(checks.check_games)
        raise SparringError(f"No file was named. Pass one or more after the game{or_games}.")
    for file in dict.fromkeys(files):
        try:
            for number, verdict in enumerate(checks.check_file(file, tuple(tiers), first_act), 1):
                if verdict.skipped:
                    cause = f"{file}, record {number}, cannot be replayed: {verdict.skipped}."
                    found.skipped.append(cause)
                else:
                    found.verdicts.setdefault(file, []).append(verdict)
        except SparringError as error:
            found.errors.append(str(error))
    if not found.verdicts:
        no_tier = f"No record is of the tier {', '.join(tiers)}. Leave out --tier."
        raise SparringError([*found.errors, *found.skipped, no_tier][0])
    return found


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
    """The totals, and the first difference."""
    every = [verdict for file in verdicts.values() for verdict in file]
    mismatches = [
        {"file": file, "record": verdict.record, **vars(verdict.difference)}
        for file, found in verdicts.items()
        for verdict in found
        if verdict.difference
    ]
    checks = Counter(check for verdict in every for check in verdict.checks)
    counts = _counts(every)
    return {
        **counts,
        # The published result has these three keys. No difference is excused.
        "excused": 0,
        "excuses": {},
        "exact_as_traced": counts["exact"],
        "first_mismatch": next(iter(mismatches), None),
        "found_options": dict(Counter(option for each in every for option in each.found_options)),
        "checks": {
            kind: {"agree": checks[kind, True], "checked": checks[kind, True] + checks[kind, False]}
            for kind in sorted({kind for kind, _ in checks})
        },
    }


def _counts(verdicts: list[Verdict]) -> dict[str, int]:
    exact = sum(verdict.exact for verdict in verdicts)
    return {"records": len(verdicts), "exact": exact, "mismatched": len(verdicts) - exact}


def _report(verdicts: dict[str, list[Verdict]], summary: dict[str, Any]) -> None:
    columns = list(_counts([]))
    rows = [[file, *_counts(found).values()] for file, found in verdicts.items()]
    total = [["all", *(summary[column] for column in columns)]] * (len(rows) > 1)
    print_table("Conformance", ["file", *columns], rows + total)
    if checks := summary["checks"]:
        rows = [[kind, *counts.values()] for kind, counts in checks.items()]
        print_table("Checks by kind", ["kind", "agree", "checked"], rows)
    if options := summary["found_options"]:
        print_table("Options that records needed", ["option", "records"], options.items())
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
    found = Findings()
    if flags.files or flags.games is None:
        found = check(flags.game, flags.files, tiers, flags.first_act)
    if flags.games is not None:
        found.verdicts |= check_games(flags.game, flags.games, flags.seed)
    summary = summarise(found.verdicts) | {"skipped": found.skipped, "errors": found.errors}
    _report(found.verdicts, summary)
    for cause in (*found.skipped, *found.errors):
        print(f"Left out: {printable(cause)}", file=sys.stderr)
    print_result(summary)
    return CHECK_FAILED if summary["mismatched"] else BAD_INPUT if found.errors else SUCCESS


if __name__ == "__main__":
    run_command(main)
